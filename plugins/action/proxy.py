"""Hand the proxy to its module, past the plan and Ansible's variables, where its password would show."""

from __future__ import annotations

import ssl
from pathlib import Path

from ..module_utils._components import member_lists
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._run import file_sync
from ..plugin_utils._run.run import NODE_PLANS
from ..plugin_utils._run.task import Result


def _authority(path: str) -> str:
    text = Path(path).expanduser().read_text(errors="replace")
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    if "PRIVATE KEY" in text:
        raise ValueError("it holds a private key")
    return text.strip() + "\n"


class ActionModule(Action):
    def act(self) -> Result:
        run, given, changes = self.ringup, self.settings(), self.ringup.changes(self.host)
        plan = changes.proxy
        if plan is None:
            return {"skipped": True, "msg": "It has no proxy."}
        try:
            authority = _authority(given.proxy_ca) if given.proxy and given.proxy_ca else None
        except (OSError, ValueError, TypeError) as problem:
            message = f"{given.proxy_ca} is no CA certificate in PEM form ({problem}). Correct ringup_proxy_ca"
            return {"failed": True, "msg": message, "finding": "proxy-certificate"}
        source = changes.gpu.source if changes.gpu else None
        options = {
            "url": given.proxy,
            "authority": authority,
            "bypass": plan.bypass,
            "members": file_sync.list_to_send(run, self.host, member_lists.bypass),
            "wanted": list(filter(None, (given.pip_index_url, source and source.url))),
            "users": run[NODE_PLANS][self.host].users if plan.active else [],
            "jobs_get": plan.jobs_get,
        }
        result = self.module("proxy", options, 420)
        result.pop("invocation", None)
        if result.get("unreachable"):
            self.note_failure(result)
        return result
