"""Write a component's files, or the given ones, without a visit if the survey found them all right."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..module_utils._components.config_files import Entry
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._components.component import SharedFile
from ..plugin_utils._components.registry import named
from ..plugin_utils._run import file_sync
from ..plugin_utils._run.task import Result


def _entry(given: dict[str, Any]) -> Entry:
    return SharedFile(given["path"]) if given.get("shared") else Entry(**given)


class ActionModule(Action):
    def act(self) -> Result:
        if component := self._task.args.get("component"):
            entries = named(component).files(file_sync.target_of(self.ringup, self.host))
        else:
            entries = [_entry(given) for given in self._task.args["files"]]
        due = file_sync.files_to_send(self.ringup, self.host, entries)
        if not due:
            return {"changed": False, "changed_paths": []}
        files = [{key: value for key, value in asdict(entry).items() if value is not None} for entry in due]
        return self.module("config_files", {"files": files}, place="job")
