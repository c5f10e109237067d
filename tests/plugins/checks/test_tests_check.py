"""The `tests` check names what failed, however much else the command printed."""


async def test_one_failure_amid_passes_reaches_the_gaps_and_the_evidence(project):
    passes = "seq -f 'PASS reports error %g'"
    command = rf"{passes} 900; printf '50%%\r\033[31mFAIL\033[0m sum\n'; {passes} 901 1800; exit 1"
    project.configure(test_command=command)
    run = await project.run("go", lambda seen: "Done.", mode="goal", yes=True)
    check = run.of("check")[0]
    assert check["gaps"] == [f"`{command}` exited 1", "FAIL sum"]
    assert "\nFAIL sum\n" in check["evidence"]
