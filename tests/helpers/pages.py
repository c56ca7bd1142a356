"""Reading a report in a browser."""


def drawn(page):
    return [figure.get_attribute("data-figure") for figure in page.locator(".figure").all()]
