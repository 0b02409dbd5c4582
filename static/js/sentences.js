// Rendered case text as sentences, and which of them is closest to a claim.

const BLOCKS = ".data dl, .data tr, p, li, td, th, pre, .casetext";
// Scraped pages run on without a full stop.
const LONGEST = 320;
const segmenter = new Intl.Segmenter(undefined, { granularity: "sentence" });

// Ranges, in reading order. In a tool's data, a record counts as a sentence.
export function sentencesIn(texts) {
  return texts.flatMap((root) => {
    const runs = [];
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode;
      const block = node.parentElement.closest(BLOCKS);
      if (runs.at(-1)?.block !== block) runs.push({ block, nodes: [] });
      runs.at(-1).nodes.push(node);
    }
    return runs.flatMap(({ nodes }) => split(nodes, root.matches(".data")));
  });
}

function split(nodes, whole) {
  // A citation belongs to the sentence before it, and its address ends none.
  const text = nodes.map((node) => (node.parentElement.closest(".cite, span[hidden]") ? " ".repeat(node.length) : node.data)).join("");
  const ranges = [];
  let at = 0;
  let passed = 0;
  const place = (offset) => {
    while (offset > passed + nodes[at].length) passed += nodes[at++].length;
    return [nodes[at], offset - passed];
  };
  for (const { segment, index } of whole ? [{ segment: text, index: 0 }] : segmenter.segment(text)) {
    for (const piece of segment.matchAll(new RegExp(`\\S(?:[^]{0,${LONGEST}}\\S(?!\\S)|\\S*)`, "g"))) {
      if (!/[\p{L}\p{N}]/u.test(piece[0])) continue;
      const range = new Range();
      range.setStart(...place(index + piece.index));
      range.setEnd(...place(index + piece.index + piece[0].length));
      ranges.push(range);
    }
  }
  return ranges;
}

const COMMON = /^([a-z]{1,2}|the|and|for|you|your|has|have|was|are|can|that|this|with|from|been|will)$/;

function stems(text) {
  const words = text.toLowerCase().replace(/https?:\S+|\[\d+\]/g, "").match(/[\u3040-\u9fff]|[\p{L}\p{N}]+/gu) ?? [];
  return new Set(words.filter((word) => !COMMON.test(word)).map((word) => word.slice(0, 6)));
}

// A function that gives the ranges which share the most rare words with a text, best first.
export function ranker(ranges) {
  const words = ranges.map((range) => stems(range.toString()));
  const uses = new Map();
  for (const each of words) for (const word of each) uses.set(word, (uses.get(word) ?? 0) + 1);
  return (text, weight = () => 1) => {
    const wanted = [...stems(text)];
    const score = (own) => wanted.reduce((sum, word) => sum + (own.has(word) ? Math.log(1 + ranges.length / uses.get(word)) : 0), 0) / (8 + own.size) ** 0.3;
    const scored = ranges.map((range, at) => ({ range, score: score(words[at]) * weight(range) })).filter((each) => each.score > 0);
    return scored.sort((one, other) => other.score - one.score).map(({ range }) => range);
  };
}
