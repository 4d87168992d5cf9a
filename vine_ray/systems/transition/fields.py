"""The layout of a configuration: `nodes`, with a row for each word, and `registers`.

Stacks, buffer and trees are links between rows. A link to nothing is NONE, which also indexes an
extra last row that is NONE throughout, so a chain of links can be followed without a check.
Feature templates use these names in lower case.
"""

NONE = -1
PARTIAL = -2  # the category of a unit that is only the start of an MWE

(
    # What the tagger said. Merge-F rewrites these for the first word.
    FORM,
    LEMMA,
    PREFIX,
    SUFFIX,
    TAG,
    XPOS,
    FEATS,
    KIND,  # the tag with verb form, pronoun type and case
    SIGN,  # the lemma of a function word, else its kind
    AGREEMENT,
    ROLE,  # bits, below
    # The sentence.
    PREVIOUS,
    NEXT,
    CONTENT,  # the first noun or verb from here on
    BOUNDARY,  # the first verb, conjunction or punctuation from here on
    # The syntactic stack and arcs.
    BELOW,
    VERB_BELOW,
    HEAD,
    RELATION,
    LEFT,  # the outermost dependent
    LEFT2,
    RIGHT,
    RIGHT2,
    LEFT_SET,  # the dependents' relations, as bits
    RIGHT_SET,
    DEPENDENTS,
    MARKER,  # the lemma of an adposition or subordinator among the dependents
    EDGE,  # the subtree's first word
    # The lexical stack. A unit is known by its first word.
    UNIT,
    UNIT_BELOW,
    UNIT_ABOVE,
    UNIT_NEXT,  # the unit's next word
    LAST,
    SIZE,
    HEADLESS,
    BAG,  # the sum of its lemmas' keys
    CATEGORY,
    FIELDS,
) = range(38)

IS_VERB, IS_CONTENT, IS_BOUNDARY, IS_MARKER, IS_PUNCTUATION = 1, 2, 4, 8, 16

(
    B0,
    S0,
    L0,
    MOVE1,  # the last transition, with its label
    MOVE2,
    MOVE3,
    FOLD,  # the part of the lexicon that is hidden
    # Worked out afresh for each decision.
    DISTANCE,
    AGREES,
    CAN_FUSE,
    IN_STEP,  # which of the top two are the same on both stacks
    GAP,  # between the top two lexical units
    LINK,  # how the parse joins them
    KNOWN,  # what the lexicon says of the top unit
    KNOWN_PAIR,
    KNOWN_NEXT,
    PARTNER,  # a word ahead that continues a known MWE
    PARTNER_KNOWN,
    PARTNER_GAP,
    PARTNER_LINK,
    # The transition that needs a label.
    MOVE,
    PARENT,
    CHILD,
    REGISTERS,
) = range(24)

# Those that hold a word, so that a template's path can go on from them.
WORD_REGISTERS = {B0, S0, L0, PARTNER, PARENT, CHILD}
WORD_FIELDS = {*range(PREVIOUS, RELATION), *range(LEFT, LEFT_SET), *range(EDGE, SIZE)}
