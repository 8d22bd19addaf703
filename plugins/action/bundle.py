"""Make a bundle from what connected nodes collect, or hand one's packages to the nodes."""

from __future__ import annotations

import hashlib
from dataclasses import asdict
from functools import partial
from pathlib import Path

from ..module_utils._base.errors import NodeError
from ..module_utils._components.bundle import repository as node_side
from ..module_utils._components.frameworks.recipe import digest
from ..plugin_utils._ansible.action import Result, display
from ..plugin_utils._ansible.long_running import PatientAction
from ..plugin_utils._components.bundle import archive, contents
from ..plugin_utils._plan.model import Changes
from ..plugin_utils._run import transfers
from ..plugin_utils._run.cache import Cache
from ..plugin_utils._run.codec import decode


class ActionModule(PatientAction):
    def work(self, step: str) -> Result:
        self.cache = Cache(self.settings().cache_dir)
        if step in ("collect", "write"):
            return (
                {"changed": True} if self._task.check_mode else self._collect() if step == "collect" else self._write()
            )
        store = self.ringup.store
        repository = store.get("run", "repository", {})
        wanted = digest(repository) if repository else ""
        if store.get("survey", self.host)["bundle"] == wanted or (step == "order" and self._task.check_mode):
            return {}
        if step == "use":
            return self.call("bundle", step="use", digest=wanted, names=list(repository))
        if repository:
            files = {name: (checksum, self.cache.path(checksum)) for name, checksum in repository.items()}
            transfers.order(store, self.host, transfers.from_controller(node_side.FILES, files))
        return {}

    def _collect(self) -> Result:
        changes = decode(Changes, self.ringup.store.get("slice", self.host)["changes"])
        # The GPU stack is taken at the versions that are installed.
        exact = (
            {*changes.gpu.cuda_packages, *(changes.gpu.driver.packages if changes.gpu.driver else ())}
            if changes.gpu
            else ()
        )
        names = [name for name in contents.packages(changes) if name not in exact]
        options = {"names": names, "with_gpus": bool(changes.gpu), "index_url": self.settings().pip_index_url}
        files = self.attend("bundle", "collecting packages", step="collect", **options)["files"]
        for one in files:
            self.cache.add(one["name"], one["checksum"], partial(self.fetch, f"{node_side.COLLECTED}/{one['name']}"))
        self.ringup.store.put("collected", self.host, files)
        return {"changed": True}

    def _write(self) -> Result:
        run, collected = self.ringup, self.ringup.store.all("collected")
        plan, nodes = run.plan(), run.nodes()
        if failed := [host for host in self.variables["ansible_play_hosts_all"] if host not in collected]:
            raise NodeError(f"No bundle was written, since {', '.join(failed)} failed.")
        changes = {name: one.changes for name, one in (plan.nodes if plan else {}).items() if one.changes}
        files = {one["name"]: one for found in collected.values() for one in found}
        index = "\n".join(one["stanza"] for _, one in sorted(files.items()) if one["stanza"]).encode()
        repository = {name: one["checksum"] for name, one in files.items()} | {
            "Packages": hashlib.sha256(index).hexdigest()
        }
        self.cache.add("Packages", repository["Packages"], lambda draft: Path(draft).write_bytes(index))
        recipes = {f.recipe.key: f.recipe for one in changes.values() if one.horovod for f in one.horovod.frameworks}
        manifest = archive.Manifest(
            platform=contents.platform_of(nodes[next(iter(changes))]),
            gpu_stacks=sorted({part for name, one in changes.items() for part in contents.gpu_stack(nodes[name], one)}),
            packages=sorted({name.partition("_")[0] for name in files if name.endswith(".deb")}),
            repository=repository,
            # An index's URL may hold a password.
            recipes={key: {**asdict(one), "index_url": one.index_url and "named"} for key, one in recipes.items()},
            wheels={key: run.store.get("wheels", key) for key in recipes},
        )
        path = Path(self.settings().bundle or "ringup-bundle.tar").expanduser().absolute()
        archive.write(path, manifest, self.cache)
        display.display(f"Wrote {path}, {path.stat().st_size >> 20} MiB, for {' '.join(manifest.platform)}.")
        return {"changed": True}
