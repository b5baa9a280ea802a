"""Find a model's family.

A model's name may say nothing or mislead, and templates are copied between models that behave
differently. So those only propose a family. What the template really renders decides its switch.
"""

import logging
import re

from msgspec.structs import replace

from thinkworth.records import Mode, TraceState
from thinkworth.thinking.families import (
    ALWAYS,
    EFFORT,
    GENERIC,
    HYBRID,
    PLAIN,
    PLAIN_NAMES,
    SILENT_THINKER_NAMES,
    THINKER_NAMES,
    Family,
    family_of_model,
    family_of_template,
    with_card_sampling,
)
from thinkworth.thinking.modes import EFFORTS, Switch
from thinkworth.thinking.rendering import Renderings, Toggle
from thinkworth.thinking.steering import ANY_QUESTION
from thinkworth.thinking.template import Template

log = logging.getLogger(__name__)


def detect(model: str, template: Template | None) -> Family:
    """``model`` holds the model's names, with spaces between them."""
    model = model.lower()
    if template is None:
        return with_card_sampling(family_of_model(model) or GENERIC, model)
    template.render(ANY_QUESTION, {})  # A template that cannot render at all raises its error here.
    renderings = Renderings(template)
    family = _with_working_switch(family_of_template(template.source), model, renderings)
    long = family.modes[Mode.LONG].switch
    markers = renderings.markers(long)
    if markers is None and (past := renderings.past_trace(long)) and past[1].strip():
        log.warning(
            "the chat template ends a trace with %r, which is no marker that the grader knows. "
            "Unless the server sends traces apart, an answer inside one will be scored",
            past[1].strip(),
        )
    if family.thinks:
        family = replace(
            family,
            markers=markers or renderings.mentioned_markers() or family.markers,
            opens=renderings.state(long) is TraceState.OPEN,
        )
    return with_efforts(with_card_sampling(family, model, template.source), template)


def with_efforts(family: Family, template: Template) -> Family:
    """Give a family the effort levels that its template tells apart."""
    if not family.thinks or family is GENERIC:
        return family
    long = family.modes[Mode.LONG]
    levels = Renderings(template).levels(long.switch)
    modes = {name: mode for name, mode in family.modes.items() if name not in EFFORTS}
    efforts = {level: replace(long, switch=levels[level]) for level in EFFORTS if level in levels}
    return replace(family, modes=modes | efforts)


def _with_working_switch(proposed: Family | None, model: str, renderings: Renderings) -> Family:
    """Return a family whose switch really changes the rendered prompt.

    ``proposed`` is the family whose signature the template has, if there is one. The steps are
    those of the table in docs/families.md.
    """
    thinker = proposed if proposed and proposed.thinks else None
    if thinker and _own_switch_works(thinker, renderings):
        return thinker
    if toggle := renderings.toggle():
        return _with_toggle(thinker or HYBRID, toggle)
    by_name = family_of_model(model)
    if by_name and by_name.thinks and not proposed and _own_switch_works(by_name, renderings):
        return by_name
    if toggle := _effort_toggle(thinker, renderings):
        return _with_toggle(thinker or EFFORT, toggle)

    family = thinker or ALWAYS
    on = _toggle_of(family).on
    if renderings.state(on) is TraceState.CLOSED:
        return PLAIN
    if renderings.prompted_markers(on):
        return _with_closed_short_mode(family, renderings)
    if proposed and not proposed.thinks:
        return proposed
    if thinker or renderings.markers(on) or renderings.mentioned_markers():
        thinks = _thinks_unprompted(thinker, model, only_strips=renderings.only_strips_traces(on))
        return _with_closed_short_mode(family, renderings) if thinks else PLAIN
    if by_name:
        return _with_closed_short_mode(by_name, renderings) if by_name.thinks else by_name
    return ALWAYS if re.search(SILENT_THINKER_NAMES, model) else PLAIN


def _own_switch_works(family: Family, renderings: Renderings) -> bool:
    """A family's own switch is preferred to any other that works, since stored runs record it."""
    on, off = _toggle_of(family)
    # A template may print any effort that it is given, so a change for "none" proves nothing.
    return off.effort != "none" and renderings.tells_apart(on, off)


def _effort_toggle(family: Family | None, renderings: Renderings) -> Toggle | None:
    """For a model that always thinks, short is its lowest effort and long is its highest."""
    levels = renderings.levels(Switch())
    ordered = [levels[level] for level in EFFORTS if level in levels]
    if not ordered:
        return None
    usual = _toggle_of(family).on if family else Switch()
    # A default that is none of our levels lies above them, as "max" does.
    above = renderings.prompt(usual) not in (None, *map(renderings.prompt, ordered))
    highest = usual if above and renderings.names_higher_level() else ordered[-1]
    return Toggle(highest, ordered[0]) if renderings.tells_apart(highest, ordered[0]) else None


def _thinks_unprompted(proposed: Family | None, model: str, *, only_strips: bool) -> bool:
    """Decide whether a model thinks, if its template knows of traces but asks for none."""
    names = " ".join("/".join(name.split("/")[-2:]) for name in model.split())
    if re.search(THINKER_NAMES, names):
        return True
    if proposed:
        return not proposed.must_open
    if re.search(PLAIN_NAMES, names):
        return False
    by_name = family_of_model(model)
    return not only_strips or bool(by_name and by_name.thinks)


def _with_closed_short_mode(family: Family, renderings: Renderings) -> Family:
    """Make short mode close the trace itself, for a family whose switch does nothing."""
    on, off = _toggle_of(family)
    if renderings.state(off) is TraceState.OPEN:  # Short mode closes an open trace anyway.
        return family
    return _with_toggle(family, Toggle(on, replace(off, close=True, effort=None)))


def _toggle_of(family: Family) -> Toggle:
    return Toggle(family.modes[Mode.LONG].switch, family.modes[Mode.SHORT].switch)


def _with_toggle(family: Family, toggle: Toggle) -> Family:
    switches = {"long": toggle.on, "short": toggle.off}
    modes = {name: replace(family.modes[name], switch=switch) for name, switch in switches.items()}
    return replace(family, modes=family.modes | modes)
