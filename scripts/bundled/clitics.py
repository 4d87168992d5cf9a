"""Commands with pronouns attached (*dámelo*), which newspaper treebanks hardly have.

The sentences are model-written, from these tables.
"""

from itertools import product

from bundled.sentences import Word

# Each verb: its lemma, its form alone, and its spelling before one pronoun and before two.
_VERBS = {
    "es": "dar:da:da:dá decir:di:di:dí hacer:haz:haz:ház poner:pon:pon:pón contar:cuenta:cuénta:"
    "cuénta traer:trae:tráe:tráe dejar:deja:déja:déja mirar:mira:míra:míra llevar:lleva:lléva:"
    "lléva pasar:pasa:pása:pása mandar:manda:mánda:mánda explicar:explica:explíca:explíca "
    "tomar:toma:tóma:tóma llamar:llama:lláma:lláma sentar:sienta:siénta:siénta quedar:queda:quéda:"
    "quéda ayudar:ayuda:ayúda:ayúda dar:dar:dar:dár decir:decir:decir:decír hacer:hacer:hacer:"
    "hacér llevar:llevar:llevar:llevár contar:contar:contar:contár dar:dando:dándo:dándo "
    "decir:diciendo:diciéndo:diciéndo hacer:haciendo:haciéndo:haciéndo",
    "it": "dare:da:da+:da+ dire:di:di+:di+ fare:fa:fa+:fa+ portare:porta:porta:porta lasciare:"
    "lascia:lascia:lascia prendere:prendi:prendi:prendi guardare:guarda:guarda:guarda mandare:"
    "manda:manda:manda fare:far:far:far dire:dir:dir:dir dare:dar:dar:dar andare:andar:andar:andar "
    "rendere:render:render:render fare:facendo:facendo:facendo dire:dicendo:dicendo:dicendo",
}
_PRONOUNS = {
    "es": (["me", "te", "lo", "la", "le", "nos"], ["me lo", "te lo", "se lo", "me la", "nos lo"]),
    "it": (["mi", "ti", "lo", "la", "ci"], ["me lo", "te lo", "se ne", "ce la", "me ne"]),
}
_NEVER_JOINED = {"dala", "falla", "dalla", "dallo", "fallo", "fatti", "ditti"}


def commands(language):
    singles, doubles = _PRONOUNS[language]
    for verb, pronouns in product(_VERBS[language].split(), singles + doubles):
        lemma, alone, *spellings = verb.split(":")
        stem = spellings[" " in pronouns].replace("+", pronouns[0])  # Italian doubles it: dammi
        if (token := stem + pronouns.replace(" ", "")) in _NEVER_JOINED:
            continue  # these are more often other words
        head = Word(alone.capitalize(), lemma, "VERB", deprel="root")
        words = [head, *[Word(form, "_", "PRON", "_", "iobj", head) for form in pronouns.split()]]
        words[-1].deprel, words[-1].misc = "obj", "SpaceAfter=No"
        head.token = token.capitalize(), len(words)
        yield [*words, Word(".", ".", "PUNCT", "_", "punct", head)]
