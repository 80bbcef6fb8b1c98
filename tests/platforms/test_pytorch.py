"""From lesson 08 to PyTorch's CPU build, in an environment that has no MXNet and no mlp_lib."""

import re
import shutil
import sys

import nbformat
import pytest
from routes import conda_python
from support import ROOT, blank, run, solved

LESSON = "08-to-a-framework"
NOTEBOOK = "lessons/pytorch/train-on.ipynb"
# What the lesson says about PyTorch, besides its loop.
CLAIMS = """
X, W = torch.tensor([[1.0, 2.0]]), torch.ones(2, 3).requires_grad_()
for _ in range(2):
    (X @ W).sum(dim=1, keepdim=True).backward()
assert W.grad[1, 0].item() == 4 and (X @ W).detach().numpy().shape == (1, 3)
with torch.no_grad():
    assert not (X @ W).requires_grad
assert list(net.state_dict()) == ["0.weight", "0.bias", "2.weight", "2.bias"]
assert net[0].weight.shape == (64, 784) and loss.shape == ()
nn.init.kaiming_normal_(net[0].weight)
assert abs(net[0].weight.var().item() * 784 / 2 - 1) < 0.05
assert nn.Dropout(0.5).eval()(W).equal(W)
torch.optim.SGD(net.parameters(), 0.1, momentum=0.9).step()
"""


def loops_side_by_side():
    """Return the lesson's loop in MXNet, and in PyTorch."""
    text = next(cell.source for cell in blank(LESSON).cells if cell.id == "about-pytorch")
    rows = [line.split("│") for line in re.search(r"(?s)```text\n(.*?)\n```", text)[1].split("\n")]
    return "\n".join(row[0] for row in rows), "\n".join(row[1][1:] for row in rows)


@pytest.fixture(scope="module")
def with_pytorch(tmp_path_factory):
    packages = "pytorch-cpu", "numpy", "matplotlib-base", "nbval"
    return conda_python(tmp_path_factory.mktemp("pytorch") / "env", "3.13", *packages)


def test_nbval_skips_the_notebook_without_pytorch():
    said = run(sys.executable, "-m", "pytest", "--nbval", "-rs", NOTEBOOK, cwd=ROOT)
    assert "PyTorch is not installed" in said and "passed" not in said


@pytest.mark.slow
def test_the_notebook_goes_on_from_a_students_lesson(with_pytorch, tmp_path):
    shutil.copytree(ROOT / "lessons/pytorch", tmp_path / "lessons/pytorch")
    nbval = with_pytorch, "-m", "pytest", "--nbval", "--nbval-current-env", NOTEBOOK
    assert "There is no my-network.npz" in run(*nbval, "-x", cwd=tmp_path, status=1)

    (tmp_path / "lessons" / LESSON).mkdir()
    nbformat.write(solved(LESSON), tmp_path / "lessons" / LESSON / "mine.ipynb")
    run("jupyter", "execute", "mine.ipynb", cwd=tmp_path / "lessons" / LESSON)
    assert re.search(r"\b6 passed", run(*nbval, cwd=tmp_path))
    for module in ("mxnet", "mlp_lib"):
        run(with_pytorch, "-c", f"import {module}", cwd=tmp_path, status=1)


@pytest.mark.slow
def test_the_loops_side_by_side_run(with_pytorch):
    in_mxnet, in_pytorch = loops_side_by_side()
    batches = "batches = [({0}.ones((5, 784)), {0}.arange(5))] * 3"
    start = f"import mlp_lib\nfrom mxnet import nd\n{batches.format('nd')}"
    run(sys.executable, "-c", f"{start}\n{in_mxnet}\nassert loss.shape == (5,)")
    run(with_pytorch, "-c", f"import torch\n{batches.format('torch')}\n{in_pytorch}\n{CLAIMS}")
