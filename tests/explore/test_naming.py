import pytest

import vine_ray
from tests.helpers import sentence
from vine_ray.explore.naming.merging import key_of

PARTICLE_VERBS = [
    sentence(
        "Sie sie PRON 2 nsubj",
        "kündigte kündigen VERB 0 root 1:VPC.full",
        "es es PRON 2 obj",
        "an an ADP 2 compound:prt 1",
    ),
    sentence("hat haben AUX 2 aux", "angekündigt ankündigen VERB 0 root 1:VPC.full"),
    sentence("kündigt ankündigen VERB 0 root 1:VPC.full", "an an ADP 1 compound:prt 1"),
    sentence("rief rufen VERB 0 root 1:VPC.full", "an an ADP 1 compound:prt 1"),
]
GEHT_UM = [
    sentence(
        "wenn wenn SCONJ 5 mark",
        "es es PRON 5 nsubj 1:VID",
        "um um ADP 4 case 1",
        "Geld Geld NOUN 5 obl",
        "geht gehen VERB 0 root 1",
    ),
    sentence(
        "Ging gehen VERB 0 root 1:VID",
        "es es PRON 1 nsubj 1",
        "um um ADP 4 case 1",
        "Geld Geld NOUN 1 obl",
    ),
    sentence(
        "Es es PRON 2 nsubj 1:VID",
        "geht gehen VERB 0 root 1",
        "um um ADP 4 case 1",
        "Geld Geld NOUN 2 obl",
    ),
]


def reflexive(pronoun, verb, *others, category="IRV"):
    """The pronoun and the verb are each "form lemma"."""
    return sentence(f"{pronoun} PRON 2 expl 1:{category}", f"{verb} VERB 0 root 1", *others)


SOUVENIR = [
    reflexive("me me", "souviens souvenir"),
    reflexive("se se", "souvient souvenir"),
    reflexive("vous vous", "souvenez souvenir"),
    reflexive("s' se", "inquiète inquiéter"),
    reflexive("vous vous", "trompez tromper"),
    reflexive("se se", "lève lever"),
]


def frequencies(path, **options):
    types = vine_ray.count_types(path, **options).to_pydict()
    return dict(zip(types["citation"], types["frequency"], strict=True))


def test_a_particle_verb_is_one_type(corpus):
    path = corpus(*PARTICLE_VERBS)
    assert frequencies(path) == {"ankündigen": 3, "anrufen": 1}
    first = vine_ray.count_types(path).to_pylist()[0]
    assert (first["lemmas"], first["documents"]) == (["ankündigen"], 1)
    assert first["share_discontinuous"] == pytest.approx(1 / 3)


def test_a_particle_stays_apart_where_one_word_verbs_are_rare(corpus):
    def verb(name):
        return sentence(f"{name} {name} VERB 0 root 1:VPC.full", "up up ADP 1 compound:prt 1")

    upset = sentence("upset upset VERB 0 root 1:VPC.full")
    found = frequencies(corpus(upset, *map(verb, ["set", "give", "look", "make"])))
    assert found.keys() == {"upset", "set up", "give up", "look up", "make up"}


def test_a_reflexive_verb_is_one_type_in_every_person(corpus):
    compte = "compte compte NOUN 2 obj 1"
    idioms = [
        reflexive("me me", "rends rendre", compte, category="VID"),
        reflexive("se se", "rend rendre", compte, category="VID"),
    ]
    expected = {"se souvenir": 3, "se rendre compte": 2}
    expected |= dict.fromkeys(["s'inquiéter", "se tromper", "se lever"], 1)
    assert frequencies(corpus(*SOUVENIR, *idioms)) == expected


def test_a_pronoun_with_verbs_of_its_own_stays_apart(corpus):
    usual = [reflexive("się się", f"v{n} v{n}") for n in range(30)]
    dative = [reflexive("sobie siebie", f"v{n} v{n}") for n in range(29, 41)]
    types = vine_ray.count_types(corpus(*usual, *dative))["lemmas"].to_pylist()
    assert {"się\tv29", "siebie\tv29"} <= set(map(key_of, types))


def test_an_expression_with_a_subject_is_cited_as_a_clause(corpus):
    assert frequencies(corpus(*GEHT_UM)) == {"es geht um": 3}


def test_words_stand_as_they_do_round_infinitives(corpus):
    found = frequencies(
        corpus(
            sentence("Rolle Rolle NOUN 2 obj 1:LVC.full", "spielen spielen VERB 0 root 1"),
            sentence(
                "Stellt stellen VERB 0 root 1:LVC.full",
                "zu zu ADP 4 case 1",
                "der der DET 4 det 1",
                "Wahl Wahl NOUN 1 obl 1",
            ).replace("2\tzu", "2-3\tzur" + "\t_" * 8 + "\t*\n2\tzu"),
        )
    )
    assert found.keys() == {"Rolle spielen", "zur Wahl stellen"}


def test_a_reflexive_is_written_onto_the_verb_if_the_corpus_does_so(corpus):
    attached = sentence("trovar trovare VERB 0 root 1:IRV", "si si PRON 1 expl 1")
    attached = "1-2\ttrovarsi" + "\t_" * 8 + "\t*\n" + attached.replace("_\t0", "VerbForm=Inf\t0")
    others = reflexive("mi mi", "trovo trovare"), reflexive("si si", "alza alzare")
    assert frequencies(corpus(attached, *others)) == {"trovarsi": 2, "alzarsi": 1}


def test_a_fixed_phrase_keeps_its_form(corpus):
    phrase = sentence("things thing NOUN 2 obj 1:AdvID", "considered consider VERB 0 root 1")
    assert frequencies(corpus(phrase)) == {"things considered": 1}


def test_real_german(shared):
    found = frequencies(shared / "data/de-ud/train.cupt.gz")
    assert {"ankündigen", "stattfinden", "es gibt"} <= found.keys()
    assert not {"kündigen an", "an kündigen", "finden statt"} & found.keys()


def test_a_models_dictionary_names_and_merges_types(corpus, train_sample, tmp_path):
    entries = "paint (a) kettle\tLVC.full", "kettle painting\tLVC.full", "painted kettle\tLVC.full"
    (tmp_path / "phrases.tsv").write_text("\n".join(entries))
    model = train_sample(dictionaries=[tmp_path / "phrases.tsv"], seeds=[1], settings={"epochs": 1})
    path = corpus(
        sentence("painted paint VERB 0 root 1:LVC.full", "kettles kettle NOUN 1 obj 1"),
        sentence("painted painted VERB 0 root 1:LVC.full", "kettle kettle NOUN 1 obj 1"),
        sentence("took take VERB 0 root 1:LVC.full", "walk walk NOUN 1 obj 1"),
        sentence("bit bite VERB 0 root 1:VID", "dust dust NOUN 1 obj 1"),
    )
    types = vine_ray.count_types(path, model=model).to_pylist()
    assert {t["citation"]: (t["frequency"], t["known_from"], t["in_training"]) for t in types} == {
        "paint (a) kettle": (1, ["phrases"], False),
        "painted kettle": (1, ["phrases"], False),
        "take walk": (1, ["training"], True),
        "bite dust": (1, [], False),
    }
    assert (
        vine_ray.search("paint a kettle", path, model=model)["forms"][0].as_py()
        == "painted kettles"
    )


def test_a_known_language_brings_its_reflexives(corpus):
    path = corpus(
        sentence("zigged zig VERB 0 root 1:VID", "myself myself PRON 1 obj 1"),
        sentence("zigs zig VERB 0 root 1:VID", "herself herself PRON 1 obj 1"),
    )
    assert frequencies(path, model="en") == {"zig oneself": 2}
    assert len(vine_ray.search("zig oneself", path, model="en")) == 2
    nous = sentence(
        "Il il PRON 3 nsubj 1:VID", "nous il PRON 3 iobj 1", "zigue ziguer VERB 0 root 1"
    )
    assert frequencies(corpus(nous), model="fr") == {"il nous zigue": 1}


def test_a_wrong_lemma_does_not_repeat_a_citation(corpus):
    uses = [
        sentence("tenir tenir VERB 0 root 1:VID", f"compte {lemma} NOUN 1 obj 1")
        for lemma in ("compte", "compte", "compter")
    ]
    [row] = vine_ray.count_types(corpus(*uses)).to_pylist()
    assert (row["lemmas"], row["frequency"]) == (["tenir", "compte"], 3)
