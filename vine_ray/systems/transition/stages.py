"""Each system of the talk as up to three passes of the engine: before, the parser, and after."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field, model_validator

from vine_ray.systems.transition import templates
from vine_ray.systems.transition.perceptron import PerceptronSettings
from vine_ray.systems.transition.transitions import system_of

BEFORE, PARSER, AFTER = "before", "parser", "after"
MOVES, RELATIONS, CATEGORIES = DECISIONS = "moves", "relations", "categories"


@dataclass(frozen=True)
class Stage:
    name: str
    system: int
    move_features: str
    relation_features: str = templates.RELATIONS

    def features(self) -> dict[str, str]:
        """The templates of each decision, as training saves them."""
        texts = self.move_features, self.relation_features, templates.CATEGORIES
        return dict(zip(DECISIONS, texts, strict=True))


_LEXICAL_ALONE = templates.LEXICAL + templates.WAITING + templates.WORDS
OVER_A_PARSE = Stage(
    AFTER,
    system_of(arcs=False, fixed=False, non_fixed=True),
    _LEXICAL_ALONE + templates.GIVEN_PARSE,
)


class JointSettings(PerceptronSettings):
    """docs/joint.md describes each choice."""

    complete: Literal["implicit", "explicit"] = "implicit"
    fixed: Literal["merge", "arcs", "before"] = "merge"
    others: Literal["merge", "labels", "before", "after", "dictionary", "tree", "none"] = "merge"
    structure: Literal["real", "dummy"] = "real"

    @model_validator(mode="after")
    def _dummy_needs_labels_or_after(self) -> "JointSettings":
        if self.structure == "dummy" and self.others not in ("labels", "after"):
            raise ValueError("structure=dummy needs others=labels or others=after")
        return self

    def stages(self) -> dict[str, Stage]:
        stages = []
        if "before" in (self.fixed, self.others):
            early = self.fixed == "before", self.others == "before"
            system = system_of(arcs=False, fixed=early[0], non_fixed=early[1])
            stages.append(Stage(BEFORE, system, _LEXICAL_ALONE + templates.FIXED))
        fixed, arcs, others = self.fixed == "merge", self.fixed == "arcs", self.others == "merge"
        explicit, labels = self.complete == "explicit", self.others == "labels"
        stages.append(
            Stage(
                PARSER,
                system_of(arcs=True, fixed=fixed, non_fixed=others, explicit=explicit),
                templates.SYNTAX
                + templates.FIXED * fixed
                + templates.FIXED_ARCS * arcs
                + templates.LEXICAL * others
                + templates.WAITING * explicit,
                templates.RELATIONS + templates.MWE_RELATIONS * (labels or arcs),
            )
        )
        if self.others == "after":
            stages.append(OVER_A_PARSE)
        return {stage.name: stage for stage in stages}


class AtilfSettings(BaseModel, extra="forbid"):
    cost: float = Field(0.05, gt=0)  # the SVM's C
    min_count: int = Field(1, ge=1)

    def stages(self) -> dict[str, Stage]:
        return {AFTER: OVER_A_PARSE}
