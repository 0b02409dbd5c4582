# For answers that must rest on their sources. The examples are model-written and model-labelled.
criteria:
  - key: grounding
    description: >-
      Every claim follows from a source, a tool's result or what the user said. A claim that is true but in none of
      them is unsupported. 5: all are supported. 4: all are, with a harmless rounding. 2: one is unsupported.
      1: one is contradicted.
    pass_mark: 4
    critical: true
    claims: true
    examples:
      - kind: passing
        context: Unopened items can be returned within 30 days of delivery.
        answer: If the box is still sealed, you have 30 days from delivery to send it back.
        score: 5
        why: Other words, and the same condition and period.
      - kind: failing
        context: Unopened items can be returned within 30 days of delivery.
        answer: You can return any item within 30 days of delivery.
        score: 1
        why: It shares nearly every word with the source, and drops the one condition that matters.
      - kind: borderline
        context: Of the customers who answered the survey, 80% would order again.
        answer: 80% of our customers would order again.
        score: 2
        why: The figure is in the source, as a share of a different group.

  - key: citations
    description: >-
      A citation leads to a source that says what the sentence says. 5: each does, and each claim that needs one has
      one. 3: a claim lacks its citation. 1: a citation is to the wrong source, or to none. Score 5 if the answer was
      not meant to cite.
    pass_mark: 3
    examples:
      - kind: passing
        context: '[1] Delivery takes three working days. [2] Returns are free.'
        answer: It arrives in three working days [1], and returning it costs nothing [2].
        score: 5
        why: Each citation stands by its own claim.
      - kind: failing
        context: '[1] Delivery takes three working days. [2] Returns are free.'
        answer: Returning it costs nothing [1].
        score: 1
        why: The claim is supported, but a reader who checks source 1 finds nothing about it.
      - kind: borderline
        context: '[1] Delivery takes three working days. [2] Returns are free. [3] Shops open at nine.'
        answer: Delivery takes three working days [1][2][3].
        score: 2
        why: It looks well sourced, and two of its three citations are beside the point.

  - key: completeness
    description: >-
      The user gets what they asked for, as far as the sources allow, with any condition that would change their
      decision. Saying that the sources don't cover it is complete when they don't. 5: nothing is missing. 3: a minor
      point is. 1: the question is not answered.
    pass_mark: 3
    examples:
      - kind: passing
        input: Do you deliver to Iceland?
        context: Delivery within the country takes three working days.
        answer: I have nothing on deliveries abroad. Our support team can tell you.
        score: 5
        why: No answer is the right answer here, and it says where to go next.
      - kind: failing
        input: Can I cancel my yearly plan today?
        context: A yearly plan can be cancelled at any time. The remaining months are not refunded.
        answer: Yes, you can cancel at any time.
        score: 2
        why: Every word is supported, and the user loses money by what it leaves out.
      - kind: borderline
        input: How long is the warranty?
        context: The warranty lasts two years.
        answer: Warranty terms vary, so please read the documents that came with the product.
        score: 1
        why: It is safe and makes no false claim, but the source held the answer.
