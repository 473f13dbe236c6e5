import gc
import re
import weakref

from echoapp.gui.app import preload
from echoapp.gui.demo.tour import Tour


def test_the_story_is_told_step_by_step_and_one_key_starts_it_again(user):
    preload()  # PyOpenGL keeps a traceback through whatever imports it first
    user.start(demo=True)
    tour, outcomes = user.window.findChild(Tour), []
    for index in range(len(tour.story.steps)):
        if index % 2:
            user.click(tour.next)
        elif index:
            user.window.activateWindow()
            user.wait(user.window.isActiveWindow)
            user.press("PageDown")
        user.wait(lambda tour=tour, index=index: tour.resting and tour.index == index)
        outcomes.append([float(number) for number in re.findall(r"[\d.]+", tour.outcome.text())])
    _, _, trained, _, (before, after), _, (few,), (many,), optimizers, _ = outcomes
    assert trained == [2]
    assert after < 0.9 * before
    assert many < 0.6 * few
    assert len(optimizers) == 3 and max(optimizers) < few
    assert user.window.mr.player.playing and not user.window.session.messages
    assert user.window.echo.viewer.stamp == user.window.mr.panes[0].picture.stamp == "Simulated"

    project, held = user.window.session.store.path, [weakref.ref(one) for one in (user.window.session, tour.story)]
    del tour
    user.press("Home")
    user.wait(lambda: user.window.session.store.path != project)
    assert user.window.findChild(Tour).index == 0 and not user.window.echo.echo.trained_on and not project.exists()
    user.wait(lambda: gc.collect() >= 0 and not any(one() for one in held))


def test_unattended_it_goes_on_by_itself_but_waits_for_a_visitor(user, monkeypatch):
    monkeypatch.setattr("echoapp.gui.demo.tour._LEFT_ALONE_S", 1)
    user.start(demo=True, unattended=True)
    first = user.window
    user.wait(lambda: first.findChild(Tour).index == 1)
    user.click(first.echo.timeline)
    user.wait(lambda: user.window is not first)
    assert user.window.mode.unattended and user.window.findChild(Tour).index == 0
