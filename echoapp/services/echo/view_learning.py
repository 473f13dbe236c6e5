"""Learning from the views that a person corrected, for the project's other loops."""

from collections.abc import Collection, Sequence

from echoapp.echo.views.adaptation import ViewAdaptation
from echoapp.services.echo.studies import EchoStudy
from echoapp.storage.database import Database
from echoapp.storage.echo_loops import loop_change
from echoapp.storage.echo_results import view_estimates


def learn_views(database: Database, studies: Sequence[EchoStudy], locked_out: Collection[int]) -> list[int]:
    """Name anew the loops that look like corrected ones, but for approved ones, and return which changed."""
    loops = [loop for study in studies for loop in study.loops]
    if not any(loop.view or loop.learned_view for loop in loops):
        return []
    estimates, examples = view_estimates(database), []
    if any(loop.view for loop in loops):
        named = ((loop, loop.view or loop.header.view) for loop in loops if loop.id not in locked_out)
        examples = [(estimates[loop.id], view) for loop, view in named if view and loop.id in estimates]
    # Loops that were approved under an earlier release have the features of its network, which had fewer.
    adaptations = {
        size: ViewAdaptation.fit([example for example in examples if len(example[0].features) == size])
        for size in {len(estimate.features) for estimate in estimates.values()}
    }
    changes = {}
    for loop in (loop for study in studies if not study.approval for loop in study.loops):
        if (estimate := estimates.get(loop.id)) and not (loop.view or loop.header.view):
            adapted = adaptations[len(estimate.features)].adapted(estimate).view
            if (learned := None if adapted is estimate.view else adapted) is not loop.learned_view:
                changes[loop.id] = loop_change(loop.id, learned_view=learned)
    database.apply(changes.values())
    return list(changes)
