"""Bring a study up to date in one Dagster run, which records each table as the engine finishes it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import dagster as dg

from pancancer_assets.defs.event_log import quick_writes
from pancancer_assets.defs.history import History, some_of, what_changed
from pancancer_assets.defs.instance import (
    LOCK_TAG,
    STUDY_TAG,
    clear_dead_runs,
    clear_earlier_runs,
    mark_alive,
)
from pancancer_assets.defs.lineage import RESULTS
from pancancer_assets.defs.metadata import LEADERBOARD
from pancancer_assets.defs.resources import RunLog
from pancancer_assets.defs.runs import QUIET
from pancancer_assets.defs.workers import BROKER_VARIABLE
from pancancer_assets.engine import publish
from pancancer_assets.engine.build import Build, now
from pancancer_assets.engine.messages import logging_to
from pancancer_assets.engine.ownership import claimed
from pancancer_assets.engine.pool import Pool
from pancancer_assets.engine.step import Step
from pancancer_assets.engine.tasks import due
from pancancer_assets.lake.database import open_results
from pancancer_assets.lake.partitions import Cell


@dataclass(frozen=True)
class Outcome:
    """`published` is false where a narrowed run left the previous result in place.

    `warning` names the files that were edited meanwhile.
    """

    computed: int
    reused: int
    published: bool
    warning: str | None = None


class Driver:
    """Runs one study. Without a pool, it computes in this process."""

    def __init__(self, build: Build, instance: dg.DagsterInstance, pool: Pool | None = None) -> None:
        self.build, self.instance, self.pool = build, instance, pool
        self.graph, self.history = build.graph, History(build, instance)

    def run(self, select: Sequence[str] = (), refresh_downloads: bool = False) -> Outcome:
        """Start a run, unless there is nothing to compute and nothing that Dagster does not know."""
        steps, build = self.graph.selected(select), self.build

        @dg.op(name="bring_up_to_date")
        def work(context: dg.OpExecutionContext) -> None:
            mark_alive(self.instance, context.run_id)
            with logging_to(RunLog(context.log)):
                self._work(context, steps, refresh_downloads)

        with self._turn():
            if refresh_downloads or not self.history.is_complete(steps):
                tags = {STUDY_TAG: build.study.name, LOCK_TAG: build.store.url, "user": "command line"}
                job = dg.GraphDefinition(f"{self.history.name}_run", node_defs=[work]).to_job()
                job.execute_in_process(QUIET, self.instance, tags=tags)
            return self._outcome(steps)

    def run_within(self, context: dg.OpExecutionContext, steps: Sequence[Step], downloads: bool) -> Outcome:
        """The same, for a run that the UI or the daemon has started."""
        with self._turn():
            self.instance.add_run_tags(context.run_id, {LOCK_TAG: self.build.store.url})
            self._work(context, steps, downloads)
            return self._outcome(steps)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if file := self.build.study.file:
            self.build.input_digest(file)  # So that an edit to it is noticed too.
        with (
            claimed(self.build.store, self.build.study),
            quick_writes(self.instance),
            self.pool or nullcontext(),
        ):
            clear_dead_runs(self.instance)
            clear_earlier_runs(self.instance, self.build.store)
            self.started = now()
            yield

    def _work(self, context: dg.OpExecutionContext, steps: Sequence[Step], downloads: bool) -> None:
        build, history = self.build, self.history
        build.run_id = context.run_id
        build.check_inputs(steps, downloads)
        self.instance.add_run_tags(context.run_id, {"changed": (changed := what_changed(build))})
        context.log.info(f"Changed: {changed}")
        if os.environ.get(BROKER_VARIABLE):
            from pancancer_assets.defs.workers.celery import spread

            spread(build, steps, self.instance)
        self._compute(context, steps)
        build.look_again()
        if all(map(build.is_fresh, self.graph.steps)):
            for step in self.graph.steps:
                history.tell(context, history.of_step(step))
            history.publish(context)
            history.tell(context, history.of_results())
            if not publish.has_report(build):
                publish.publish_report(build)
            history.tell(context, history.of_report())
        elif not publish.would_lose_tables(build):
            publish.publish(build)

    def _compute(self, context: dg.OpExecutionContext, steps: Sequence[Step]) -> None:
        build, history, first = self.build, self.history, self.graph.behind(LEADERBOARD)
        wanted = {step: self.graph.shapes[step].cells for step in steps}
        build.look_again()
        tasks = due(build, wanted)
        if self.pool:
            self.pool.start(wanted, first)
        for task in tasks:
            for table in task.step.tables:
                history.announce(context, table.name, task.cells)
        for name in (RESULTS, publish.REPORT) if tasks and len(steps) == len(self.graph.steps) else ():
            history.announce(context, name, [Cell()])
        urgent = set(self.graph.with_upstream(first))
        waiting = sorted(steps, key=lambda step: step not in urgent)
        try:
            while waiting:
                build.ensure(waiting[0], wanted[waiting[0]])
                self._record(context, waiting.pop(0))
        except Exception, KeyboardInterrupt, dg.DagsterExecutionInterruptedError:
            build.look_again()
            for step in waiting:  # What was finished meanwhile is kept, so it should not show as failed.
                self._record(context, step)
            raise
        finally:
            names = [table.name for step in steps if self._computed(step) for table in step.tables]
            self.instance.add_run_tags(context.run_id, {"recomputed": some_of(names, 2) or "nothing"})
            context.log.info(f"Recomputed: {', '.join(names) or 'nothing'}")

    def _record(self, context: dg.OpExecutionContext, step: Step) -> None:
        if self.build.receipts(step):
            self.history.name_the_excluded(step)
            self.history.tell(context, self.history.of_step(step))

    def _computed(self, step: Step) -> int:
        return sum(receipt.created >= self.started for receipt in self.build.receipts(step))

    def _outcome(self, steps: Sequence[Step]) -> Outcome:
        build, computed = self.build, sum(map(self._computed, steps))
        if published := not publish.would_lose_tables(build):
            open_results(build.store).close()  # Makes the database anew if the lake has moved.
        reused = sum(len(build.receipts(step)) for step in steps) - computed
        return Outcome(computed, reused, published, build.edited_meanwhile())
