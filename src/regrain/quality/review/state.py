"""The immutable state of a review: the rules, and the findings that result from them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from regrain.display.view_models import TableView
from regrain.progress import Progress
from regrain.quality.cleaning.learning import RecipeLearner
from regrain.quality.cleaning.plan import CleaningPlan
from regrain.quality.profiling import profile
from regrain.quality.review.cases import OpenFindings
from regrain.quality.review.decisions import strip_decisions
from regrain.quality.review.detection import Detection, build_detections, list_shaping_steps
from regrain.quality.review.outcomes import find_unparsed_values
from regrain.quality.review.rows import RowStore
from regrain.quality.rules.model import Rules
from regrain.quality.rules.recipe import CorrectStep, Recipe, Step


@dataclass(frozen=True)
class ReviewState:
    """`rules` has exactly the columns of `rows`. `detections` are in their order of severity."""

    rows: RowStore
    learner: RecipeLearner
    view: TableView
    rules: Rules
    detections: Mapping[str, Detection]
    findings: Mapping[str, OpenFindings]

    @classmethod
    def build(cls, rows: RowStore, saved: Rules, progress: Progress) -> ReviewState:
        """Learn the rules and the recipe that `saved` lacks, and find the erroneous cells."""
        table, columns = rows.table, dict(saved.columns)
        names = [column.name for column in table.columns]
        rules = saved
        if new_names := [name for name in names if name not in columns]:
            learned = profile(table, columns=new_names, progress=progress).rules
            rules = saved if columns else learned.with_recipe(saved.recipe)
            columns |= learned.columns
        rules = rules.with_columns({name: columns[name] for name in names})
        result = profile(table, rules=_strip_all_decisions(rules), progress=progress)
        learner = RecipeLearner(table, progress)
        if all(isinstance(step, CorrectStep) for step in rules.recipe.steps):
            steps = learner.learn_recipe(result, dict(saved.columns)).steps
            rules = rules.with_recipe(Recipe((*steps, *rules.recipe.steps)))
        CleaningPlan(table, rules.recipe)  # validates the recipe
        detections = build_detections(rows, result, rules)
        findings = {name: _find_open(rows, detections[name], rules) for name in detections}
        return cls(rows, learner, result.to_view(per_column=1), rules, detections, findings)

    def with_rules(self, rules: Rules) -> ReviewState:
        """Return the state under `rules`. Only what they change is computed again."""
        detections, findings = dict(self.detections), dict(self.findings)
        old_recipe = self.rules.recipe
        changed = {step.column for step in _subtract_steps(rules.recipe, old_recipe)}
        changed |= {step.column for step in _subtract_steps(old_recipe, rules.recipe)}
        for name, rule in rules.columns.items():
            old_rule = self.rules.columns[name]
            if rule is old_rule and name not in changed:
                continue
            if strip_decisions(rule) != strip_decisions(old_rule):
                result = profile(self.rows.table, rules=_strip_all_decisions(rules), columns=[name])
                detections |= build_detections(self.rows, result, rules)
            elif list_shaping_steps(rules.recipe, name) != list_shaping_steps(old_recipe, name):
                detections[name] = detections[name].apply_recipe(self.rows, rules.recipe)
            findings[name] = _find_open(self.rows, detections[name], rules)
        return replace(self, rules=rules, detections=detections, findings=findings)

    def build_view(self) -> TableView:
        """Return the columns in their initial order of severity, counting undecided findings."""
        columns = (
            replace(detection.view, counts=self.findings[name].counts, findings=())
            for name, detection in self.detections.items()
        )
        return replace(self.view, columns=tuple(columns))

    def add_corrections(self, rules: Rules, column: str, texts: Mapping[int, str]) -> Rules:
        """Return `rules` that set `column` to `texts`, by row, instead of earlier corrections."""
        if not texts:
            return rules
        earlier = locate_column_corrections(self.rows, rules, column)
        replaced = {id(step) for step, rows in earlier.items() if not texts.keys().isdisjoint(rows)}
        steps = [step for step in rules.recipe.steps if id(step) not in replaced]
        steps += (s for s in self.rows.build_corrections(column, texts) if s.new != s.old)
        return rules.with_recipe(Recipe(tuple(steps)))


def locate_column_corrections(
    rows: RowStore, rules: Rules, column: str
) -> dict[CorrectStep, list[int]]:
    steps = rules.recipe.get_approved(CorrectStep)
    return rows.locate_corrections([step for step in steps if step.column == column])


def _find_open(rows: RowStore, detection: Detection, rules: Rules) -> OpenFindings:
    """A repair or correction resolves a finding unless its text is rejected or cannot be stored."""
    name = detection.view.name
    rule, located = rules.columns[name], locate_column_corrections(rows, rules, name)
    texts = list({*rule.repairs.values(), *(step.new for step in located)})
    invalid = {
        *rule.rejected,
        *find_unparsed_values(rules.recipe, name, pl.Series(texts, dtype=pl.String)),
    }
    repaired_values = [old for old, new in rule.repairs.items() if new not in invalid]
    corrected_rows = [
        row for step, group in located.items() if step.new not in invalid for row in group
    ]
    return OpenFindings(rows, detection, rule, repaired_values, corrected_rows)


def _strip_all_decisions(rules: Rules) -> Rules:
    return rules.with_columns({name: strip_decisions(r) for name, r in rules.columns.items()})


def _subtract_steps(recipe: Recipe, other: Recipe) -> list[Step]:
    """Return the steps of `recipe` that are not the same objects in `other`."""
    identities = set(map(id, other.steps))
    return [step for step in recipe.steps if id(step) not in identities]
