"""Write what Canvas would give you for a sample class of five, for docs/tutorial.md.

python scripts/sample_download.py FOLDER
"""

import csv
import sys
import zipfile
from pathlib import Path

import nbformat

LESSON = "02-mlp-scratch"
SOLUTION = Path(__file__).resolve().parents[1] / "solutions" / LESSON / f"{LESSON}.ipynb"
WRONG_AXIS = """\
def softmax(X):
    exps = nd.exp(X - nd.max(X, axis=1, keepdims=True))
    return exps / nd.sum(exps, axis=0, keepdims=True)"""
UPHILL = """\
def SGD(params, lr):
    for param in params:
        param[:] = param + lr * param.grad"""

STUDENTS = [101, 102, 103, 104, 105]
# The answers that differ from the solution's. Student 105 hands in nothing.
ANSWERS = {101: {}, 102: {"softmax": WRONG_AXIS}, 103: {"SGD": UPHILL}, 104: {}}
LATE = 104


def notebook_with(answers: dict[str, str]) -> str:
    notebook = nbformat.read(SOLUTION, 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            lines = answers.get(cell.id, cell.source).splitlines()
            cell.source = "\n".join(line for line in lines if not line.endswith(" SOLUTION"))
            cell.outputs = []
    return nbformat.writes(notebook)


def write_submissions(path: Path) -> None:
    with zipfile.ZipFile(path, "w") as download:
        for student, answers in ANSWERS.items():
            late = "_LATE" if student == LATE else ""
            name = f"sample{late}_{student}_9{student}_{LESSON}.ipynb"
            download.writestr(name, notebook_with(answers))


def write_sheet(path: Path) -> None:
    with path.open("w", newline="") as sheet:
        writer = csv.writer(sheet)
        writer.writerow(["Student", "ID", "SIS Login ID", "Section", f"{LESSON} (1)"])
        writer.writerow(["    Points Possible", "", "", "", "20"])
        for student in STUDENTS:
            writer.writerow([f"Sample {student}", student, f"s{student}", "A", ""])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write_submissions(folder / "submissions.zip")
    write_sheet(folder / "sheet.csv")
    print("Wrote submissions.zip and sheet.csv.")
