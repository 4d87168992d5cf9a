"""What each bundled model says of its data, its limits and its licence."""

_LITERAL = "An idiom's literal uses are usually marked too."
_LIMITS = f"Verbal MWEs only, as PARSEME 1.1 defines them. {_LITERAL}"
_OLDER = "the Google Universal Dependency Treebank 2.0 (McDonald et al. 2013)"
_EUROPARL = "Europarl (European Parliament; Koehn 2005)"
_LEIPZIG = "the Leipzig Corpora Collection (Goldhahn, Eckart and Quasthoff 2012)"

ABOUT = {
    "en": {
        "title": "English",
        "training_data": "STREUSLE, less its proper names, and PARSEME 1.1 English: 78,000 words "
        "with 2,000 MWEs. Tuned on STREUSLE's dev set and held-out parts of both. The analyser "
        "learnt from UD English EWT, the same PARSEME trees, and 4.9 million words of plain text.",
        "limits": f"Non-verbal MWEs were learnt from reviews of shops and services. {_LITERAL}",
        "credit": "MWEs by Claire Bonial, Kristina Geeraert, John McCrae, Nathan Schneider, "
        "Clarissa Somers and Abigail Walsh; STREUSLE by Nathan Schneider and others. Trees from "
        "English Universal Dependencies; EWT by "
        "Natalia Silveira, Timothy Dozat, Christopher Manning, Sebastian Schuster and others. Text "
        f"from the Open American National Corpus, Wikipedia, Wikinews and {_LEIPZIG}.",
        "licence": "CC BY-SA 4.0",
        "non_commercial": False,
    },
    "de": {
        "title": "German",
        "training_data": "PARSEME 1.1 German: every training MWE in 67,000 words, brought from UD "
        "version 1 to version 2 by rule. Tuned on its dev set. The analyser learnt from parts of "
        "UD German GSD, PUD and LIT, an older treebank converted by rule, lemmas and features from "
        "spaCy's de_core_news_lg, and 5 million words of plain text.",
        "limits": f"{_LIMITS} Mostly news, with few sentences that have no MWE.",
        "credit": "MWEs by Timm Lichte and Rafael Ehren, building on Fabienne Cap and Glorianna "
        "Jagfeld. Trees from German Universal Dependencies (GSD by Slav Petrov and others, PUD by "
        f"Hans Uszkoreit and others, LIT by Alessio Salomoni), UDPipe and {_OLDER}. spaCy by "
        "Explosion. Text from the Bundestag by way of GermaParl, Wikipedia, Klexikon, "
        f"{_EUROPARL} and {_LEIPZIG}.",
        "licence": "CC BY-NC-SA 4.0",
        "non_commercial": True,
    },
    "fr": {
        "title": "French",
        "training_data": "PARSEME French: 113,000 words, a quarter of the 1.1 training text with "
        "69% as many MWEs, some from a later edition. Tuned on the 1.1 dev set. The analyser "
        "learnt from those trees, UD French Sequoia, an older treebank converted by rule, parses "
        "by spaCy's fr_core_news_md, and 4.3 million words of plain text.",
        "limits": f"{_LIMITS} The labelled text is twice as dense in MWEs as ordinary text.",
        "credit": "MWEs by Marie Candito, Mathieu Constant, Caroline Pasquer, Yannick Parmentier, "
        "Carlos Ramisch and Jean-Yves Antoine. Trees from French Universal Dependencies, Sequoia "
        f"and {_OLDER}. spaCy by Explosion. Text from the Assemblée nationale, Wikipedia, Vikidia, "
        f"Wikinews, Framabook and {_EUROPARL}.",
        "licence": "CC BY-NC-SA 4.0; Sequoia's part LGPL-LR",
        "non_commercial": True,
    },
    "pl": {
        "title": "Polish",
        "training_data": "PARSEME 1.1 Polish: 220,000 words, parsed by spaCy's pl_core_news_md "
        "3.8. Tuned on the dev set with its released parses. The analyser learnt from parts of UD "
        "Polish LFG and PUD, parses by the same pipeline, and 3.7 million words of plain text.",
        "limits": f"{_LIMITS} Most of the training trees and lemmas are a machine's.",
        "credit": "MWEs by Agata Savary, on the corpora that PARSEME 1.1 Polish draws from. LFG by "
        "Agnieszka Patejuk and Adam Przepiórkowski, PUD by Alina Wróblewska, spaCy by Explosion. "
        f"Text from the Sejm, KPWr (Broda et al. 2012) and {_LEIPZIG}.",
        "licence": "GPL 3",
        "non_commercial": False,
    },
    "es": {
        "title": "Spanish",
        "training_data": "PARSEME 1.1 Spanish: 97,000 words. Tuned on its dev set. The analyser "
        "learnt from parts of UD Spanish AnCora and GSD, model-written commands with pronouns, "
        "parses by spaCy's es_core_news_md, PARSEME's lemmas, and 3 million words of plain text.",
        "limits": f"{_LIMITS} It is the least accurate of the Romance models.",
        "credit": "MWEs by Cristina Aceta, Héctor Martínez Alonso and Carla Parra Escartín. AnCora "
        "by Héctor Martínez Alonso and Daniel Zeman, GSD by Miguel Ballesteros and others, spaCy "
        f"by Explosion. Text from ParlaMint-ES, Wikipedia, {_EUROPARL} and {_LEIPZIG}.",
        "licence": "CC BY-NC-SA 3.0 US; AnCora's part GPL 3",
        "non_commercial": True,
    },
    "pt": {
        "title": "Portuguese",
        "training_data": "PARSEME 1.1 Portuguese: the 105,000 words in sentences that have an MWE. "
        "Tuned on its dev set. The analyser learnt from UD Portuguese Bosque, parses by spaCy's "
        "pt_core_news_md, PARSEME's lemmas, and 2.5 million words of plain text.",
        "limits": f"{_LIMITS} The labelled text is Brazilian news.",
        "credit": "MWEs by Helena Caseli, Silvio Cordeiro, Carlos Ramisch, Renata Ramisch, Aline "
        "Villavicencio and Leonardo Zilio. Bosque by Alexandre Rademaker, Cláudia Freitas and "
        f"others, spaCy by Explosion. Text from the Assembleia da República and {_EUROPARL}.",
        "licence": "CC BY-NC-SA 4.0",
        "non_commercial": True,
    },
    "it": {
        "title": "Italian",
        "training_data": "PARSEME 1.1 Italian: the 101,000 words in sentences that have an MWE, "
        "whose released parses are not UD. Tuned on its dev set. The analyser learnt from parts of "
        "UD Italian ISDT and ParTUT, model-written commands with pronouns, parses by spaCy's "
        "it_core_news_md, PARSEME's lemmas, and 0.7 million words of plain text.",
        "limits": f"{_LIMITS} All that it knows of MWEs in UD trees is from its own parses.",
        "credit": "MWEs by Johanna Monti, Valeria Caruso, Maria Pia di Buono, Antonio Pascucci, "
        "Annalisa Raffone, Anna Riccio and Federico Sangati. ISDT by Cristina Bosco, Alessandro "
        "Lenci, Simonetta Montemagni and Maria Simi, ParTUT by Cristina Bosco and Manuela "
        f"Sanguinetti, spaCy by Explosion. Text from Wikinews and {_EUROPARL}.",
        "licence": "CC BY-NC-SA 4.0",
        "non_commercial": True,
    },
}


_SHARED_TEACHER = (
    "Its teacher, XLM-RoBERTa base (Conneau et al. 2020), was fine-tuned on the training data of "
    "all seven bundled models, whose credits apply."
)
_TEACHERS = {
    "en": "Its teacher, RoBERTa base (Liu et al. 2019), was fine-tuned on the same labelled data.",
    "pl": "Its teacher, XLM-RoBERTa base (Conneau et al. 2020), was fine-tuned on the same "
    "labelled data.",
}
for name, about in ABOUT.items():
    about["training_data"] += f" {_TEACHERS.get(name, _SHARED_TEACHER)}"
