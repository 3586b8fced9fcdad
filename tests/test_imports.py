"""Which way imports go."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import pytest

import gensim_torch_sgns

from .processes import output_of, start

ROOT = Path(gensim_torch_sgns.__file__).parent


def modules_in(package):
    return {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path
        for path in (ROOT / package).rglob("*.py")
    }


def loaded_by(code):
    return set(output_of(start(f"{code}\nimport sys\nprint(*sys.modules)")).split())


def test_the_lower_layers_load_without_gensim():
    pytest.importorskip("triton")
    layers = "training", "engines", "nn", "corpus", "distributed"
    names = [name.removesuffix(".__init__") for layer in layers for name in modules_in(layer)]
    loaded = loaded_by(f"import {', '.join(names)}")
    assert "torch" in loaded and "gensim" not in loaded


def test_a_job_on_the_cpu_never_loads_torch(tmp_path):
    output = str(tmp_path / "model")
    loaded = loaded_by(
        f"from gensim_torch_sgns.cli import main\nassert not main(['train', '-o', {output!r}])"
    )
    assert "numba" in loaded and "torch" not in loaded


def test_the_packages_parts_form_no_circle():
    needs = {}
    for name, path in modules_in("").items():
        package, part = name.rpartition(".")[0], name.split(".")[1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name("." * node.level + (node.module or ""), package)
                others = {f"{module}.{alias.name}".split(".")[1] for alias in node.names}
                needs.setdefault(part, set()).update(others - {part})
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert order.index("engines") < order.index("training") < order.index("model") < order.index("cli")
