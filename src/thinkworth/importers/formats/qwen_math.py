"""The output of Qwen2.5-Math's evaluation, which simpleRL also writes."""

from typing import ClassVar

from thinkworth.files.row import Row
from thinkworth.importers.table import Table


class QwenMath(Table):
    # The harness makes gt from the benchmark's own answer, and loses a part of some.
    usual_names: ClassVar = {"gold": ("answers", "final_answer", "answer", "gt")}

    @staticmethod
    def matches(row: Row) -> bool:
        return "gt_cot" in row.fields and "gt" in row.fields
