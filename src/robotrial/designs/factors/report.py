"""Factors in the report: what costs each policy most, and whether it costs another more."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from robotrial.analysis.cells import Cell
from robotrial.analysis.measures import Number, bounded
from robotrial.analysis.pool import Row
from robotrial.designs.factors import figures, tables
from robotrial.designs.factors.analysis import CONDITION, PLAIN_NAMES, paired_variant, variant
from robotrial.designs.factors.contrasts import partner_key
from robotrial.designs.factors.effects import PLAIN, Case, Effects
from robotrial.designs.factors.images import shown_in
from robotrial.designs.factors.keys import MAX_LEVELS, Change, label
from robotrial.designs.factors.prose import Prose
from robotrial.designs.factors.starts import start_images
from robotrial.reporting import palette
from robotrial.reporting.figures.intervals import footnote
from robotrial.reporting.figures.panels import Panel, Point, panels
from robotrial.reporting.figures.sheet import MOST_ROWS, Picture
from robotrial.reporting.labels import short_names
from robotrial.reporting.page.blocks import Blocks, Fold, Page, short
from robotrial.reporting.part import Description, ReportPart
from robotrial.reporting.prose import phrases
from robotrial.reporting.prose.phrases import count, listed
from robotrial.reporting.summary import Json, cell_json, claim_json
from robotrial.reporting.tables import model
from robotrial.reporting.tables.differences import spelling
from robotrial.reporting.tables.model import Entry, Table

_EFFECTS, _SCENE = "factors", "factors_scene"
_FEWEST_FOR_A_CURVE = 3
_MOST_ON_TOP = 12
"""Levels that stand in the scoreboard of a single policy."""
_MOST_TOLD = 6
"""Policies that are named under each picture of the scene. More are counted."""


class FactorsReport(ReportPart):
    title, anchor, rank = "Factors", "factors", 40
    leans_on_seeds = True

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.results.trials)

    @property
    def present(self) -> bool:
        return bool(self.effects.sides)

    def _named(self, *kinds: str) -> list[str]:
        return [name for name, each in self.effects.factors.items() if each.kind in kinds]

    @property
    def _planned(self) -> bool:
        return any(row.trial.aside for row in self.pool.rows)

    def described(self, policy: str, usual: Description) -> Description:
        over = usual.averaged_over
        if self._named("variant"):
            over = over or "original and variant tasks"
        elif self._named("imported") and any(policy == whose for _, whose in self.effects.sides):
            over = over or "its conditions"
        within = "plain trials" if self._planned else usual.within
        return replace(usual, averaged_over=over, within=within)

    # In words.

    def answer(self) -> Iterator[str]:
        return Prose(self.results, self.effects).answer()

    def findings(self) -> Iterator[str]:
        return Prose(self.results, self.effects).findings()

    def lone_rows(self) -> Iterator[tuple[Entry, Cell, dict[str, Entry]]]:
        effects, (policy,) = self.effects, self.pool.policies
        if len(effects.changes) > _MOST_ON_TOP or effects.lead.name != self.pool.outcome:
            return
        shown = {
            m.title: tables.by_level(self.results, effects, m, True).rows for m in effects.measures
        }
        colour = palette.colours(self.pool.policies)[policy]
        cells = [(label(change), effects.cells[change, policy]) for change in effects.changes]
        # The policy's own row is that of its plain trials, unless it is a mean over the levels.
        is_mean = self._named("variant", "imported")
        plain = effects.plain(policy, *effects.changes) if is_mean else None
        for at, (name, each) in enumerate([(PLAIN, plain), *cells]):
            if each:
                entries = {title: rows[at][1] for title, rows in shown.items()}
                yield Entry(name, colour=colour), each, entries

    def cautions(self) -> Iterator[str]:
        if self._planned:
            yield (
                "Unless a level is named, a policy's scores are those of its plain trials. "
                "The lists of trials, voids and violations hold every level."
            )
        if names := self._named("operator"):
            yield f"The operator set {listed(names)}, and so scored each trial knowing its level."
        if self._named("variant"):
            yield (
                "A policy's overall figures are averaged over original and variant tasks. To "
                "describe it on either, quote a suite's."
            )
        tasks = self.pool.tasks.items()
        if alone := [n for n, task in tasks if variant(task) and not paired_variant(self.pool, n)]:
            yield (
                "Left out of the factors, since the original was not run with the same step "
                f"limit: {listed(alone)}."
            )
        if self._named("imported"):
            plain = str(self.effects.factors[CONDITION].levels[0])
            guess = (
                ", as no other has more trials. To choose another, name it 'plain' in the sheet"
            ) * (plain.casefold() not in PLAIN_NAMES)
            yield (
                f"The condition {plain} is taken as the plain one{guess}. Conditions were not "
                "assigned at random here, so whatever else came with one is part of its effect."
            )

    def methods(self) -> Iterator[str]:
        effects = self.effects
        said = [
            f"{name} ({each.meaning}; {each.levels[0]} against "
            f"{listed(map(str, each.levels[1:]), MAX_LEVELS)})"
            for name, each in effects.factors.items()
        ]
        nouns = listed(each.noun for each in effects.measures)
        matched = "" if self.pool.imported else ", matched on scene and seed,"
        yield (
            f"The factors were {listed(said, len(said))}. Each level was compared with the same "
            f"policy's plain trials{matched} in {nouns}, with Holm's correction over "
            f"{count(len(effects.sides), 'comparison')} for each measure."
        )
        if self._planned:
            yield "A policy's other scores are those of its plain trials."
        if any(worst.among > 1 for worst in effects.worst.values()):
            yield "The interval of a policy's worst level is Bonferroni's over its single levels."
        if pairs := len(effects.interactions[effects.lead]):
            yield (
                "Policies' losses were compared as differences of differences, in a further "
                f"family of {count(pairs, 'comparison')} for each measure."
            )

    # Tables and figures.

    def tables(self) -> Iterator[Table | None]:
        for measure in self.effects.measures:
            yield tables.by_level(self.results, self.effects, measure)
            yield tables.interactions(self.results, self.effects, measure)

    def figures(self) -> Iterator[Picture | None]:
        yield self._effects_figure()
        yield from map(self._curve, self._curved)
        yield self._scene_figure()

    def blocks(self, page: Page) -> Blocks:
        levels, losses, *others = self.tables()
        yield page.pictures.get(_EFFECTS)
        yield levels
        yield from (page.pictures.get(f"factor_{name}") for name in self._curved)
        yield page.pictures.get(_SCENE)
        yield self._videos(page)
        yield losses and short(losses)
        yield from (Fold(table) for table in others if table)

    def _effects_figure(self) -> Picture:
        results, lead = self.results, self.effects.lead
        claims, (scale, spell) = self.effects.claims[lead], spelling(results, lead)
        changes, colours = self.effects.changes[:MOST_ROWS], palette.colours(results.policies)

        def point(case: Case) -> Point | None:
            if case not in claims or (found := claims[case].comparison).difference is None:
                return None
            note, ends = (
                spell(found.difference) + "*" * (case in self.effects.untested),
                found.interval,
            )
            if not bounded(ends):
                note, ends = f"{note}, no interval", (found.difference, found.difference)
            return Point(
                found.difference, ends, colours[case[1]], "o", note, claims[case].separated
            )

        names, own_units = short_names(results), isinstance(lead, Number)
        shown = [
            Panel(names[n], [point((c, n)) for c in changes], own_units) for n in results.ranked
        ]
        note = f"Filled: separated from plain. {phrases.tests(claims.values(), self.alpha)}"
        note += " *The policy may not have seen the change." * bool(self.effects.untested)
        rows = [label(change) for change in changes]
        axis = f"{lead.title}, less that of the plain trials ({scale.removeprefix('in ')})"
        sheet = panels(rows, shown, axis, footnote(results, note, averaged=False), signed=True)
        limits = [end for axes in sheet.figure.axes for end in axes.get_xlim()]
        for axes in sheet.figure.axes:
            axes.set_xlim(min(limits), max(limits))
        return sheet.picture(_EFFECTS, f"What each level does to each policy's {lead.noun}")

    @property
    def _curved(self) -> list[str]:
        factors = self.effects.factors.items()
        return [
            n for n, each in factors if each.is_numeric and len(each.levels) >= _FEWEST_FOR_A_CURVE
        ]

    def _alone(self, name: str) -> list[Change]:
        return [each for each in self.effects.changes if len(each) == 1 and each[0][0] == name]

    def _curve(self, name: str) -> Picture:
        effects, factor, changes = self.effects, self.effects.factors[name], self._alone(name)
        plain, lead, series = float(factor.levels[0]), effects.lead, {}
        for policy in self.pool.policies:
            cells = {float(c[0][1]): effects.cells.get((c, policy)) for c in changes}
            cells[plain] = effects.plain(policy, *changes)
            series[policy] = {level: each[lead.name] for level, each in cells.items() if each}
        basis = phrases.basis(
            (e for by in series.values() for e in by.values()), self.alpha, "point"
        )
        note = f"{name}: {factor.meaning}. The dotted line is the plain level. {basis}"
        sheet = figures.curve(
            series, lead, name, plain, footnote(self.results, note, averaged=False)
        )
        return sheet.picture(f"factor_{name}", f"{lead.title} over {name}, for each policy")

    @cached_property
    def _scene(self) -> dict[Change, dict[str, Row]]:
        """By change and policy, of the scene where most changes altered an outcome."""
        scenes: dict[object, dict[Change, dict[str, Row]]] = defaultdict(lambda: {(): {}})
        for (change, policy), sides in self.effects.sides.items():
            for level, rows in (((), sides.plain), (change, sides.changed)):
                for row in (row for row in rows if row.counted and row.unit):
                    scenes[partner_key(row)].setdefault(level, {})[policy] = row

        def interest(scene: dict[Change, dict[str, Row]]) -> tuple[int, int]:
            rows = [row for by in scene.values() for row in by.values() if row.policy in scene[()]]
            return len(rows), sum(row.success != scene[()][row.policy].success for row in rows)

        whole = (scene for scene in scenes.values() if scene[()] and len(scene) > 1)
        return max(whole, key=interest, default={})

    @property
    def _scene_caption(self) -> str:
        row = next(iter(self._scene[()].values()))
        return f"Scene {row.scene_label} of {row.task}, chosen as that where most outcomes changed."

    def _scene_figure(self) -> Picture | None:
        tiles = []
        for change, rows in self._scene.items():
            row = next(iter(rows.values()))
            assert row.counted
            images = start_images(row.counted, self.pool.host.cameras).items()
            seen = [shown_in(row.plan, row.trial, 0, camera, image) for camera, image in images]
            said = (
                f"{short_names(self.results)[name]}: {_fate(each)}" for name, each in rows.items()
            )
            if len(rows) > _MOST_TOLD:
                fates = Counter(map(_fate, rows.values())).most_common()
                said = (f"{fate} for {count(n, 'policy', 'policies')}" for fate, n in fates)
            lines = ["; ".join(said)]
            if self._named("variant"):
                lines.insert(0, f"“{row.instruction}”")
            tiles.append(figures.Tile(label(change) or PLAIN, seen, lines))
        if not any(tile.images for tile in tiles):
            return None
        note = f"{self._scene_caption} Each start is as the policy was shown it."
        sheet = figures.side_by_side(tiles, footnote(self.results, note, averaged=False))
        return sheet.picture(_SCENE, "One scene's start at each level")

    def _videos(self, page: Page) -> Fold | None:
        rows = [
            (
                Entry(label(change) or PLAIN),
                {p: Entry(_fate(row), link=page.links.video(row.counted)) for p, row in by.items()},
            )
            for change, by in self._scene.items()
        ]
        if not any(entry.link for _, by in rows for entry in by.values()):
            return None
        caption = f"{self._scene_caption} A video has none of the noise, blur or blanking."
        table = model.by_policy(self.results, "Videos of one scene", caption, "Level", rows)
        names = (model.plain_policy(self.results, name) for name in self.results.policies)
        return Fold(replace(table, header=[Entry("Level"), *names]))

    # summary.json.

    def summary(self) -> Json:
        if not self.present:
            return {"factors": None, "factor_combinations": None}
        effects, found = self.effects, {}
        for name, factor in effects.factors.items():
            changes = self._alone(name)
            plain = {p: effects.plain(p, *changes) for p in self.pool.policies}
            levels = {str(factor.levels[0]): {p: cell_json(c) for p, c in plain.items() if c}}
            found[name] = {
                "kind": factor.kind,
                "meaning": factor.meaning,
                "plain": factor.levels[0],
                "levels": levels | {str(each[0][1]): self._cells(each) for each in changes},
            } | self._comparisons(changes)
        crossed = [each for each in effects.changes if len(each) > 1]
        combined = {"levels": {label(c): self._cells(c) for c in crossed}} | self._comparisons(
            crossed
        )
        return {"factors": found, "factor_combinations": combined if crossed else None}

    def _cells(self, change: Change) -> Json:
        effects = self.effects
        return {
            policy: cell_json(effects.cells[change, policy])
            | {"not_seen": effects.untested.get((change, policy))}
            for policy in self.pool.policies
            if (change, policy) in effects.cells
        }

    def _comparisons(self, changes: list[Change]) -> Json:
        levels = {label(c): c[0][1] if len(c) == 1 else label(c) for c in changes}
        return {
            "comparisons": [
                {"measure": measure.name, "policy": claim.within, "level": levels[claim.a]}
                | claim_json(claim)
                for measure, claims in self.effects.claims.items()
                for claim in claims.values()
                if claim.a in levels
            ],
            "interactions": [
                {"measure": measure.name, "level": levels[claim.within]} | claim_json(claim)
                for measure, claims in self.effects.interactions.items()
                for claim in claims
                if claim.within in levels
            ],
        }

    def policy_summary(self, policy: str) -> Json:
        if not self.present or (worst := self.effects.worst.get(policy)) is None:
            return {"worst_factor": None}
        lead, ((name, level),) = self.effects.lead, worst.change
        claim = self.effects.claims[lead][worst.change, policy]
        return {
            "worst_factor": {
                "measure": lead.name,
                "factor": name,
                "level": level,
                "difference": claim.comparison.difference,
                "ci": worst.interval if bounded(worst.interval) else None,
                "selected_among": worst.among,
                "separated": claim.separated,
                "may_cost_as_much": worst.rivals,
            }
        }


def _fate(row: Row) -> str:
    return "unscored" if row.success is None else "success" if row.success else "failure"
