"""What an upgrade would change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from unmask.engine.verdict import Verdict
from unmask_training.data.rows import Row
from unmask_training.evaluation.predictions import Predictions

_LISTED_FLIPS = 50
_SHOWN_CHARACTERS = 100
# With fewer rows, one verdict moves a label's F1 by more than any sensible limit.
_LEAST_ROWS_TO_JUDGE_A_LABEL = 30


@dataclass(frozen=True)
class Comparison:
    baseline: Predictions
    candidate: Predictions

    @cached_property
    def flips(self) -> list[tuple[Row, Verdict, Verdict]]:
        """Changes of action first, and the largest changes of score first."""
        triples = zip(self.candidate.rows, self.baseline.verdicts, self.candidate.verdicts, strict=True)
        flipped = [(row, old, new) for row, old, new in triples if (old.action, old.label) != (new.action, new.label)]
        return sorted(flipped, key=lambda flip: (flip[1].action == flip[2].action, -abs(flip[1].score - flip[2].score)))

    @cached_property
    def changes(self) -> dict[str, tuple[float, float]]:
        """Each figure, for the baseline and for the candidate."""
        old, new = self.baseline, self.candidate
        changes = {name: (old.headline[name], value) for name, value in new.headline.items()}
        for label, figures in new.by_label.items():
            own_rows = sum(row.labels == (label,) for row in new.rows)
            if own_rows >= _LEAST_ROWS_TO_JUDGE_A_LABEL:
                changes[f"F1 of {label}"] = (old.by_label[label].f1, figures.f1)
        return changes

    def regressions(self, most_drop: float) -> list[str]:
        return [f"{name} fell by {old - new:.3f}" for name, (old, new) in self.changes.items() if old - new > most_drop]

    def text(self) -> str:
        newly = [new.flagged for _, old, new in self.flips if old.flagged != new.flagged]
        lines = [f"against the baseline {self.baseline.model.model_id}:"]
        lines += [f"  {name}: {old:.3f} -> {new:.3f} ({new - old:+.3f})" for name, (old, new) in self.changes.items()]
        lines.append(
            f"verdicts that flip: {len(self.flips)} ({sum(newly)} newly flagged, {newly.count(False)} no longer flagged)"
        )
        return "\n".join([*lines, *flip_lines(self.flips, ", which --report lists")])


def flip_lines(flips: Sequence[tuple[Row, Verdict, Verdict]], where_more: str = "") -> list[str]:
    # repr, so that a post's control characters do not reach the terminal.
    lines = [
        f"  {row.source} line {row.line}: {old.action} {old.label} -> {new.action} {new.label}: {row.text[:_SHOWN_CHARACTERS]!r}"
        for row, old, new in flips[:_LISTED_FLIPS]
    ]
    return lines + [f"  and {len(flips) - _LISTED_FLIPS} more{where_more}"] * (len(flips) > _LISTED_FLIPS)
