"""A `Task` without Ansible. A function answers for the modules, and each file on a node holds its own name."""

import os

from plugins.plugin_utils._run.run import MEMBERS, SETTINGS


class StandInTask:
    """`node(module, options)` gives a module's result. `calls` holds each call's step, or else its module."""

    forks = 5

    def __init__(self, run, host, node, batch=None, check_mode=False):
        self.ringup, self.host, self.check_mode, self._node = run, host, check_mode, node
        self.play_hosts = self.all_play_hosts = run[MEMBERS].need()
        self.batch = batch or self.play_hosts
        self.calls, self.said, self.warned, self.sent = [], [], [], []

    def settings(self):
        return self.ringup[SETTINGS][self.host]

    def say(self, line):
        self.said.append(line)

    def warn(self, line):
        self.warned.append(line)

    def module(self, name, options):
        self.calls.append(options.get("step", name))
        return self._node(name, options)

    def call(self, name, place=None, **options):
        return self.module(name, options)

    def attend(self, name, title, **options):
        return self.module(name, options)

    def fetch(self, source, target):
        with open(target, "w") as file:
            file.write(os.path.basename(source))

    def put(self, source, target):
        self.sent.append(os.path.basename(target))
