"""The `searchers` command, which lists the searchers and their settings."""


def searchers() -> None:
    """List the searchers, their settings and the presets.

    Example: metasearch searchers
    """
    from metasearch.report.terminal import Screen
    from metasearch.searchers import PRESETS, SEARCHERS
    from metasearch.support.formatting import spell_setting

    screen = Screen()
    for name, kind in SEARCHERS.items():
        screen.say(f"{name}: {str(kind.__doc__).splitlines()[0]}", style="bold")
        for field, declared in kind.model_fields.items():
            screen.say(f"  {field} = {spell_setting(declared.default)}: {declared.description}")
    screen.say("", f"Presets: {', '.join(PRESETS)}")
