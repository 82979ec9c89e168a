"""What written and learned rule lists share: their members, their reasons and their statements."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulelang.blocks.learning import Arrays, Family
from rulelang.blocks.rules.writer import COUNTS, Sentence, learned_sentence
from rulelang.blocks.rules.written import WrittenRules
from rulelang.ir import types
from rulelang.ir.explanations import Probe, Reasons, section
from rulelang.stdlib.graph import Number, as_number
from rulelang.stdlib.learning import Fitted
from rulelang.stdlib.rules.rule_list import RuleList
from rulelang.support.wording import counted
from rulelang.syntax import tree
from rulelang.syntax.printer import print_expression


class RuleLists(Family[RuleList | WrittenRules]):
    noun = "rule list"
    member_types: Mapping[str, types.Type] = {"conditions": types.NUMBER, "size": types.NUMBER, "rules": types.LABEL}

    def sentences(self, fitted: Fitted) -> Sequence[Sentence]:
        if isinstance(predictor := self.predictor(fitted), WrittenRules):
            return predictor.sentences
        return [learned_sentence(rule, fitted.features, fitted.target) for rule in predictor.rules]

    def member(self, fitted: Fitted, name: str) -> Any:
        sentences = self.sentences(fitted)
        if name == "rules":
            return "\n".join(map(str, sentences))
        return float(sum(each.conditions if name == "conditions" else bool(each.parts) for each in sentences))

    def summary(self, fitted: Fitted) -> str:
        size, conditions = (int(self.member(fitted, each)) for each in ("size", "conditions"))
        if size:
            return f"{counted(size, 'rule')} with {counted(conditions, 'condition')}"
        return "only a default" if fitted.target.labels else "one formula for all rows"

    def statements(self, fitted: Fitted, arrays: Arrays) -> Sequence[tree.Statement]:
        sentences = self.sentences(fitted)
        is_weighted = any(each.tally or each.has_only_weights for each in sentences)
        unit = [tree.Entry(tree.Name(COUNTS), (tree.Name("weights"),))] * is_weighted
        return [*unit, *(statement for each in sentences for statement in each.statements())]

    def reasons(self, fitted: Fitted, probe: Probe) -> Reasons:
        """Tells of each rule that is tried, down to the last that answers."""
        truths = iter(probe(lambda inputs: self._tests(fitted, inputs)))
        unanswered = {each.name for each in fitted.outputs}
        tried, lines = [], []
        for number, sentence in enumerate(self.sentences(fitted), 1):
            failed = [print_expression(part) for part in sentence.parts if not next(truths)]
            if not (wanted := [name for name in sentence.outputs if name in unanswered]):
                continue
            gives = [] if failed else wanted
            unanswered -= {*gives}
            tried.append(
                {
                    "number": number,
                    "condition": sentence.condition or None,
                    "conclusion": sentence.conclusion,
                    "failed": failed,
                    "gives": gives,
                    "rows": sentence.rows,
                    "right": sentence.right,
                }
            )
            lines += _lines(number, sentence, failed, gives)
        title = "Rules, in order" + ", with the inputs as prepared" * bool(fitted.transforms)
        return Reasons({"rules": tried}, list(section(title, lines)))

    def _tests(self, fitted: Fitted, inputs: Sequence[Number]) -> list[Number]:
        predictor, features = self.predictor(fitted), fitted.prepared(inputs)
        if isinstance(predictor, WrittenRules):
            return list(map(as_number, predictor.tests(features)))
        return [as_number(each.holds(features)) for rule in predictor.rules for each in rule.conditions]


def _lines(number: int, sentence: Sentence, failed: Sequence[str], gives: Sequence[str]) -> list[str]:
    if failed:
        return [f"{number}. does not apply: it needs {failed[0]}"]
    only = f", for {' and '.join(gives)}" * (len(gives) < len(sentence.outputs))
    return [f"{number}. applies{only}: {sentence}" if sentence.parts else f"No rule applies{only}, so {sentence}"]


RULE_LISTS = RuleLists()
