"""ringup_system_packages."""

from support.surveys import node, plan

from plugins.plugin_utils._components.bundle import contents
from plugins.plugin_utils._components.container.plan import image


def bundled(**variables):
    return set(contents.packages(plan(node(1, variables)).nodes["node1"].changes))


def image_name(**variables):
    host = node(1, {"container": "podman", **variables})
    return image(plan(host), host)


def test_a_bundle_holds_them():
    assert bundled(system_packages=["htop", "tmux"]) - bundled() == {"htop", "tmux"}


def test_the_images_name_follows_the_build_tools_too():
    assert image_name() != image_name(build_tools=True)


def test_the_images_name_follows_the_packages_but_not_their_order():
    names = [image_name(system_packages=packages) for packages in ([], ["htop"], ["htop", "tmux"], ["tmux", "htop"])]
    assert (len(set(names)), names[2]) == (3, names[3])
