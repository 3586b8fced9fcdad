"""The paths that only a CUDA GPU takes, and its failures, in a simulation."""

import json
import re
import sys

import numpy as np
import pytest
import torch
from gensim.models.callbacks import CallbackAny2Vec

from gensim_torch_sgns import Word2Vec
from gensim_torch_sgns.cli import main, survey
from gensim_torch_sgns.engines import estimates, selection
from gensim_torch_sgns.engines.contract import DeviceError
from gensim_torch_sgns.engines.gpu import choice, feeding
from gensim_torch_sgns.engines.gpu.torch_engine import TorchEngine

from ..topics import CORPUS, SMALL, assert_same_weights, purity, train, trained, untrained
from .backends import needs_no_gpu
from .backends import train as train_case
from .cases import Case
from .simulated_cuda import aten, simulation

pytestmark = needs_no_gpu

FEW = CORPUS[:40]


@pytest.fixture
def cuda(monkeypatch):
    """`auto` finds every job worth a GPU."""
    monkeypatch.setattr(selection, "weigh_up", lambda *_: estimates.Verdict(True, "it is a test"))
    with simulation(monkeypatch) as cuda:
        yield cuda


@pytest.fixture
def checked(cuda, monkeypatch):
    """With the engines' trials passed, so that a failure comes after them."""
    monkeypatch.setattr(choice, "fault", lambda *_: None)
    return cuda


def fail(*_):
    raise RuntimeError("CUDA error: it went wrong\nwith pages of advice")


def chosen(case=Case(), engine="auto", device="auto"):  # noqa: B008
    opened = selection.open_engine(case.task(), case.weights(), engine, device)
    opened.close()
    opened = getattr(opened, "engine", opened)
    return f"{type(opened).__name__} {getattr(opened, 'device', 'cpu')}"


def warnings_in(caplog):
    return [r.getMessage() for r in caplog.records if r.levelname == "WARNING" and "torch_sgns" in r.name]


class TestTraining:
    def test_graphs_streams_and_events_give_the_cpus_vectors(self, cuda):
        options = {"sg": 1, "hs": 1, "compute_loss": True, "engine": "torch", "epochs": 1}
        on_gpu, on_cpu = (trained(FEW, device=device, **options) for device in ("cuda", "cpu"))
        np.testing.assert_allclose(on_gpu.wv.vectors, on_cpu.wv.vectors, atol=1e-6)
        assert on_gpu.epoch_losses == pytest.approx(on_cpu.epoch_losses)
        assert cuda.replays >= 10

    @pytest.mark.parametrize("engine", ["torch", "triton"])
    def test_only_its_own_gpu_is_touched(self, checked, engine):
        case = Case(size=16, words=20)
        opened = selection.open_engine(case.task(), case.weights(), engine, "cuda:1")
        assert len(list(opened.train([lambda: case.batch(opened.layout)] * 6))) == 6
        opened.close()
        assert checked.contexts == {1} and checked.events == 6 - feeding.QUEUED_BATCHES

    def test_unused_slots_do_not_queue_up_on_one_row(self, checked):
        chains = []

        def note(operation, args, device):
            if operation is aten.index_put_.default:
                chains.append(int(args[1][0].held.bincount().max()))

        checked.on_operation = note
        case = Case(size=4, hs=True, vocabulary=5000, words=32 * 16, epoch_words=10**9, deterministic=True)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                "gensim_torch_sgns.engines.gpu.graphs.Graphs.run", lambda _, w, step, b, x: step(b[0], x)
            )
            train_case(
                case, "torch", "cuda", change=lambda batch: batch._replace(words=np.arange(512, dtype="i4"))
            )
        assert 0 < max(chains) < 1000  # of the 256 lanes' 60,000 unused slots

    @pytest.mark.parametrize("cores", [1, 16])
    def test_feeders_follow_the_cores_and_leave_the_vectors_as_they_are(self, checked, monkeypatch, cores):
        expected, counts, real = trained(FEW, device="cuda", epochs=2), set(), feeding.ordered_map
        monkeypatch.setattr(estimates, "usable_cores", lambda: cores)
        monkeypatch.setattr(feeding, "ordered_map", lambda *args: counts.add(args[2]) or real(*args))
        assert_same_weights(trained(FEW, device="cuda", epochs=2), expected)
        assert counts == {1} if cores == 1 else min(counts) > SMALL["workers"]

    @pytest.mark.parametrize("device", ["cpu", "cuda"])
    @pytest.mark.parametrize("setting", ["autocast", "deterministic", "no_grad", "float64"])
    def test_the_callers_torch_settings_change_nothing(self, cuda, device, setting):
        options = {"engine": "torch", "device": device, "epochs": 1, "workers": 2}
        expected = trained(FEW, **options | {"device": "cpu"})
        try:
            torch.use_deterministic_algorithms(setting == "deterministic")
            torch.set_default_dtype(torch.float64 if setting == "float64" else torch.float32)
            with (
                torch.autocast(device, enabled=setting == "autocast"),
                torch.set_grad_enabled(setting != "no_grad"),
            ):
                model = trained(FEW, **options)
        finally:
            torch.use_deterministic_algorithms(False)
            torch.set_default_dtype(torch.float32)
        np.testing.assert_allclose(model.wv.vectors, expected.wv.vectors, atol=1e-6)


class TestChoice:
    def test_the_kernel_where_it_suits(self, checked):
        assert chosen() == "TritonEngine cuda:0"
        assert chosen(device=torch.device("cuda", 1)) == "TritonEngine cuda:1"
        assert chosen(device="cpu") == chosen(device="cpu:0") == "NumbaEngine cpu"
        assert chosen(engine="torch") == chosen(Case(size=1025)) == "TorchEngine cuda:0"

    def test_each_rank_takes_its_own_gpu(self, checked, monkeypatch):
        monkeypatch.setenv("LOCAL_RANK", "1")
        assert chosen() == chosen(device="cuda") == "TritonEngine cuda:1"
        assert checked.contexts == {1}
        assert chosen(device="cuda:0") == "TritonEngine cuda:0"

    def test_a_deterministic_run_avoids_the_racing_kernel(self, checked):
        assert chosen(Case(deterministic=True), device="cuda") == "TorchEngine cuda:0"
        with pytest.raises(ValueError, match="racing order"):
            selection.check_choice("triton", "cuda", deterministic=True)

    @pytest.mark.parametrize(("capability", "hip"), [((6, 1), None), ((9, 4), "7.0")])
    def test_an_old_gpu_or_rocm_gets_the_torch_engine_quietly(
        self, cuda, monkeypatch, caplog, capability, hip
    ):
        cuda.gpu, cuda.on_launch = cuda.gpu._replace(capability=capability), fail
        monkeypatch.setattr(torch.version, "hip", hip)
        assert chosen(device="cuda") == "TorchEngine cuda:0" and not warnings_in(caplog)

    def test_a_kernel_that_cannot_be_built_is_passed_over(self, cuda, caplog):
        cuda.on_launch = fail
        assert chosen() == "TorchEngine cuda:0"
        assert warnings_in(caplog) == [
            "using the torch engine, as the Triton kernel failed: CUDA error: it went wrong"
        ]
        with pytest.raises(RuntimeError, match="triton engine on cuda:0 failed"):
            chosen(engine="triton")

    def test_a_model_too_large_for_the_gpu(self, checked, caplog):
        checked.free_bytes = choice.WORKING_BYTES + 100
        assert chosen() == "NumbaEngine cpu" and chosen(engine="torch") == "TorchEngine cpu"
        assert "the model needs" in caplog.text
        with pytest.raises(MemoryError, match=r"cuda:0 has 0\.5 GB free"):
            chosen(device="cuda")


def break_import(cuda, patch):
    patch.setitem(sys.modules, "gensim_torch_sgns.engines.gpu.choice", None)
    patch.delattr("gensim_torch_sgns.engines.gpu.choice")


def break_torchs_build(cuda, patch):
    patch.setattr(torch.cuda, "is_available", lambda: False)
    patch.setattr(torch.version, "cuda", None)


def break_everything(cuda, patch):
    cuda.on_operation = fail


def break_capture(cuda, patch):
    cuda.on_capture = fail


def break_upload(cuda, patch):
    cuda.on_operation = lambda operation, args, device: getattr(args[0], "shape", 0) == (40, 16) and fail()


def break_first_batch(cuda, patch):
    patch.setattr(choice, "fault", lambda *_: None)
    cuda.on_capture = fail


def break_arithmetic(cuda, patch):
    patch.setattr(TorchEngine, "_add", lambda *_: None)


FAILURES = {
    break_import: "import of .* halted",
    break_torchs_build: "is for CPUs only.* pip install",
    break_everything: "it went wrong",
    break_capture: "torch engine on cuda:0 failed: CUDA error: it went wrong",
    break_upload: "it went wrong",
    break_first_batch: "it went wrong",
    break_arithmetic: "disagrees with the reference",
}


@pytest.mark.parametrize("failure", FAILURES, ids=lambda failure: failure.__name__)
class TestFailureBeforeTraining:
    def test_auto_trains_on_the_cpu_and_says_why_once(self, cuda, monkeypatch, caplog, failure):
        failure(cuda, monkeypatch)
        model = untrained(sg=1)
        assert train(model, callbacks=[CallbackAny2Vec()]) == (5 * 6400, 5 * 6400)
        assert purity(model.wv) == 1
        [line] = warnings_in(caplog)
        assert line.startswith("training on the CPU") and "\n" not in line
        assert re.search(FAILURES[failure], line)

    def test_a_named_device_raises(self, cuda, monkeypatch, failure):
        failure(cuda, monkeypatch)
        with pytest.raises((RuntimeError, ImportError), match=FAILURES[failure]):
            trained(device="cuda")


def test_an_illegal_address_in_the_kernels_trial_leaves_the_gpu_alone(cuda, caplog):
    def stray(*_):
        cuda.on_operation = fail  # as in CUDA, every later call fails too

    cuda.on_launch = stray
    assert chosen() == "NumbaEngine cpu" and len(warnings_in(caplog)) == 1


def test_a_fault_that_shows_only_once_the_first_batch_has_run(checked, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda.Event, "synchronize", fail)
    assert untrained(FEW).train(FEW, total_examples=40, epochs=1) == (320, 320)
    assert len(warnings_in(caplog)) == 1


def test_a_stream_loses_no_word_to_a_failed_first_batch(checked):
    checked.on_capture = fail
    model = untrained()
    assert model.train(iter(CORPUS * 20), total_examples=20 * len(CORPUS), epochs=1) == (128_000, 128_000)


@pytest.mark.parametrize("device", ["auto", "cuda"])
@pytest.mark.parametrize("moment", ["second epoch", "second table"])
def test_a_later_failure_leaves_the_model_as_it_was_and_it_resumes(checked, monkeypatch, device, moment):
    model, apply, seen = untrained(FEW, device=device, compute_loss=True), TorchEngine.apply, []
    before = model.wv.vectors.copy()
    if moment == "second epoch":
        monkeypatch.setattr(TorchEngine, "apply", lambda *args: fail() if seen else seen.append(apply(*args)))
    else:

        def download(operation, args, device):
            if device.type == "cpu" and args[0].shape == before.shape:
                seen.append(seen and fail())

        checked.on_operation = download
    with pytest.raises(
        DeviceError, match=r"cuda:0 failed: CUDA error: it went wrong\. .* after 0 of 2 epochs"
    ):
        train(model, FEW, epochs=2)
    np.testing.assert_array_equal(model.wv.vectors, before)
    model.device = "cpu"
    assert model.resume(FEW) == (640, 640) and len(model.epoch_losses) == 2


def test_an_error_of_the_corpus_is_not_taken_for_the_gpus(checked, caplog):
    def failing():
        yield from FEW
        raise RuntimeError("mine")

    with pytest.raises(RuntimeError, match=r"^mine$"):
        untrained().train(failing(), total_examples=100, epochs=1)
    assert not warnings_in(caplog)


def test_an_error_in_making_a_batch_is_not_taken_for_the_gpus(checked, caplog, monkeypatch):
    monkeypatch.setattr("gensim_torch_sgns.training.epoch.Epoch._make", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        untrained().train(FEW, total_examples=len(FEW), epochs=1)
    assert not warnings_in(caplog)


class TestTheCheckCommand:
    @pytest.fixture
    def check(self, cuda, monkeypatch, capsys):
        monkeypatch.setattr(survey, "_words_per_second", lambda opener: 1e6)
        monkeypatch.setattr(survey, "weigh_up", selection.weigh_up)

        def run():
            status, found = main(["check", "--json"]), json.loads(capsys.readouterr().out)
            verdicts = {f"{trial['engine']} {trial['device']}": trial["agrees"] for trial in found["engines"]}
            return status, found, verdicts

        return run

    def test_a_sound_gpu(self, check):
        status, found, verdicts = check()
        assert verdicts == dict.fromkeys(["numba cpu", "torch cpu", "torch cuda:0", "triton cuda:0"], True)
        assert (status, found["auto"]["engine"], found["advice"]) == (0, "triton", None)

    def test_a_wrong_kernel(self, check, cuda):
        cuda.on_launch = lambda grid, arguments: arguments.update(steps=1)
        status, found, verdicts = check()
        assert (status, verdicts["triton cuda:0"], found["auto"]["engine"]) == (1, False, "torch")

    def test_a_kernel_that_strays(self, check, cuda):
        cuda.on_launch = lambda *_: setattr(cuda, "on_operation", fail)
        status, found, verdicts = check()
        assert (status, verdicts["triton cuda:0"], found["auto"]["engine"]) == (1, False, "numba")

    def test_a_torch_without_cuda(self, check, cuda, monkeypatch):
        break_torchs_build(cuda, monkeypatch)
        status, found, _ = check()
        assert (status, found["auto"]["engine"]) == (0, "numba") and "pip install" in found["advice"]


def test_the_constructor_takes_a_torch_device(checked):
    assert Word2Vec(FEW, **SMALL, epochs=1, device=torch.device("cuda:1")).train_count == 1
    assert checked.contexts == {1}
