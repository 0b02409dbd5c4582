"""What axe reports on a page, in both themes."""

from axe_playwright_python.base import AXE_SCRIPT

COLOUR_RULES = ["color-contrast", "link-in-text-block"]
# Only the findings come back: the whole result takes longer to copy than to compute.
RUN_AXE = """async options => {
    const asked = {resultTypes: ["violations", "incomplete"], preload: false, elementRef: true, ...options};
    const {violations, incomplete} = await axe.run(asked);
    // On a picture axe can never tell. Of other text, such as what is covered, it may on another page.
    const isOnPicture = node => node.any.some(({data}) => /^(bgImage|bgGradient|imgNode)$/.test(data?.messageKey));
    window.undecided = incomplete.flatMap(({nodes}) => nodes).filter(each => !isOnPicture(each));
    return violations.map(({id, help, nodes}) => `${id} (${help}) at ${nodes[0].html}`);
}"""
# All that the colour rules read of each visible text: its ink, its size and what lies behind it.
LOOKS = """decidedOnly => {
    const behind = element => {
        if (!element) return "";
        const {backgroundColor, backgroundImage, opacity} = getComputedStyle(element);
        const isPlain = backgroundImage === "none" && opacity === "1";
        if (isPlain && backgroundColor === "rgba(0, 0, 0, 0)") return behind(element.parentElement);
        const isOpaque = isPlain && backgroundColor.startsWith("rgb(");
        return [backgroundColor, backgroundImage, opacity, isOpaque || behind(element.parentElement)];
    };
    const ink = element => {
        const {color, fontSize, fontWeight, textDecorationLine} = getComputedStyle(element);
        const isLarge = parseFloat(fontSize) >= (fontWeight >= 700 ? 18.67 : 24);
        return [color, isLarge, textDecorationLine];
    };
    const isText = node => node.nodeType === Node.TEXT_NODE && node.data.trim();
    const hasText = element => element.matches("input, select, textarea") || [...element.childNodes].some(isText);
    const among = link => hasText(link.parentElement) ? ink(link.parentElement) : "";
    const texts = [...document.body.querySelectorAll("*")].filter(each => hasText(each) && each.checkVisibility());
    const look = each => [ink(each), behind(each), each.matches(":disabled"), each.matches("a") && among(each)].join();
    const counts = each => !decidedOnly || !undecided.some(({element}) => element === each);
    return [...new Set(texts.filter(counts).map(look))];
}"""


class Axe:
    """The colour rules take most of its time, so they run only where some text looks like none that has passed."""

    def __init__(self):
        self.passed = set()

    def violations(self, page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE_SCRIPT)
        found = []
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            found += [f"{page.url} in {scheme}: {each}" for each in self._in_colours(page)]
        others = {"rules": {rule: {"enabled": False} for rule in COLOUR_RULES}}
        return found + [f"{page.url}: {each}" for each in page.evaluate(RUN_AXE, others)]

    def _in_colours(self, page):
        if self.passed.issuperset(page.evaluate(LOOKS, False)):
            return []
        found = page.evaluate(RUN_AXE, {"runOnly": COLOUR_RULES})
        if not found:
            self.passed.update(page.evaluate(LOOKS, True))
        return found
