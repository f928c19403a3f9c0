# French texts, model-translated from the English ones. Have a native speaker check them before a study.
# `\_` is a space at which no line breaks.
every task:
  key_check: "Test du clavier\n\nAppuyez sur la touche {key}."
  practice: |-
    D’abord un entraînement, qui ne compte pas pour votre rémunération.

    Appuyez sur {proceed} pour commencer.
  practice_again: |-
    Voici encore un peu d’entraînement avant la tâche principale.

    Appuyez sur {proceed} pour commencer.
  main: "La tâche principale commence maintenant.\n\nAppuyez sur {proceed} pour commencer."
  resumed: "Bon retour. La tâche reprend là où elle s’était arrêtée.\n\nAppuyez sur {proceed} pour continuer."
  paused: "Pause\n\nAppuyez sur {proceed} pour continuer."
  focus_lost: |-
    En pause, car une autre fenêtre est active.

    Cliquez sur celle-ci, puis appuyez sur {proceed}.
  confirm_quit: "Arrêter la séance\_?\n\nAppuyez sur {confirm_quit} pour arrêter, ou sur {proceed} pour continuer."
  too_slow: Trop lent
  correct: Correct
  wrong: Incorrect
  running_bonus: Bonus {bonus}
  closing: "C’était le dernier essai. Merci\_!\n\nVous avez gagné {total}\_: {base} et un bonus de {bonus}.\n\n\
    {call_experimenter}"
  call_experimenter: Veuillez appeler la personne responsable de l’expérience.
  fixation_hint: Regardez la croix quand elle est affichée.
  confidence_instructions: |-
    Après une réponse, il se peut que l’on vous demande votre degré de certitude.
    Appuyez alors sur l’une des touches affichées. Cela ne change pas votre rémunération.

    Appuyez sur {proceed} pour continuer.
  confidence: "Quel est votre degré de certitude\_?"
  confidence_lowest: au hasard
  confidence_highest: certitude totale
  quiz: |-
    Voici maintenant quelques questions sur les consignes.
    Appuyez sur la touche indiquée à côté de votre réponse.

    Appuyez sur {proceed} pour commencer.
  quiz_again: |-
    Vos réponses n’étaient pas toutes correctes. Veuillez relire les consignes.

    Appuyez sur {proceed} pour continuer.
  key_names:
    left: FLÈCHE GAUCHE
    right: FLÈCHE DROITE
    up: FLÈCHE HAUT
    down: FLÈCHE BAS
    space: ESPACE
    return: ENTRÉE
    escape: ÉCHAP
    tab: TABULATION
    backspace: RETOUR ARRIÈRE
    lshift: MAJ GAUCHE
    rshift: MAJ DROITE
    lctrl: CTRL GAUCHE
    rctrl: CTRL DROITE
    comma: VIRGULE
    period: POINT
    slash: BARRE OBLIQUE
    minus: MOINS
    equal: ÉGAL
    num_0: PAVÉ NUMÉRIQUE 0
    num_1: PAVÉ NUMÉRIQUE 1
    num_2: PAVÉ NUMÉRIQUE 2
    num_3: PAVÉ NUMÉRIQUE 3
    num_4: PAVÉ NUMÉRIQUE 4
    num_5: PAVÉ NUMÉRIQUE 5
    num_6: PAVÉ NUMÉRIQUE 6
    num_7: PAVÉ NUMÉRIQUE 7
    num_8: PAVÉ NUMÉRIQUE 8
    num_9: PAVÉ NUMÉRIQUE 9

triangles:
  instructions:
    - |-
      À chaque essai, l’un de ces deux triangles émet une étoile.
      Le nuage autour d’un triangle montre où ses étoiles ont tendance à tomber.
      {fixation_hint}
      Appuyez sur {proceed} pour continuer.
    - "Les triangles se relaient\_: tantôt rapidement, tantôt lentement. Lequel a émis l’étoile\_?\n\
      Appuyez sur {left} pour celui de gauche et sur {right} pour celui de droite.\n{brief_star_hint}\n\
      Appuyez sur {proceed} pour continuer."
    - |-
      Une barre apparaît sous le triangle choisi, et celui qui a émis l’étoile s’allume.
      Cette indication peut cesser. Aucun triangle ne s’allume alors, et le bonus affiché ne change plus.

      Appuyez sur {proceed} pour continuer.
    - |-
      Vous commencez avec un bonus de {bonus}. Une bonne réponse rapporte {gain}, et une erreur coûte {cost}.
      Chaque essai compte, que la solution vous soit montrée ou non.
      {deadline_hint}
      Appuyez sur {proceed} pour continuer.
  brief_star_hint: Répondez même si elle a disparu.
  deadline_hint: Une réponse trop lente compte comme une erreur.
  block: |-
    Bloc {block} sur {blocks}
    La fréquence à laquelle les triangles se relaient peut changer d’un bloc à l’autre.

    Appuyez sur {proceed} pour commencer.
  animation: |-
    Regardez un exemple. Le triangle qui a émis chaque étoile s’allume.

    Appuyez sur {proceed} pour commencer.
  animation_slow: Ici, les triangles se relaient lentement.
  animation_fast: Ici, les triangles se relaient rapidement.
  rest: "Faites une courte pause. Votre bonus est de {bonus}.\n\nAppuyez sur {proceed} pour continuer."

tokens:
  baseline: "D’abord, un test de votre temps de réaction. Un cercle est marqué, et les jetons vont y sauter.\n\
    Dès qu’ils sautent, appuyez sur la touche de ce cercle\_: {left} ou {right}.\n\n\
    Appuyez sur {proceed} pour commencer."
  too_early: Trop tôt
  baseline_again: "Veuillez refaire le test de réaction.\n\
    Dès que les jetons sautent, appuyez sur la touche du cercle marqué\_: {left} ou {right}.\n\n\
    Appuyez sur {proceed} pour commencer."
  instructions:
    - "Les 15 jetons sautent maintenant un par un, vers le cercle de gauche ou celui de droite.\n\
      Lequel en aura le plus\_? Appuyez sur {left} ou {right} dès que vous pensez le savoir.\n\n\
      Appuyez sur {proceed} pour continuer."
    - |-
      Le cercle que vous avez choisi est marqué.
      Quand tous les jetons ont sauté, vous voyez si votre réponse était correcte.
      {fixation_hint}
      Appuyez sur {proceed} pour continuer.
    - |-
      Une fois votre réponse donnée, les jetons restants sautent plus vite.
      Un bloc se termine après {correct_per_block} bonnes réponses. Rapidité et précision font donc gagner du temps.

      Appuyez sur {proceed} pour continuer.
  slow_block: |-
    Bloc {block} sur {blocks}
    Après votre réponse, les jetons n’accélèrent qu’un peu.

    Appuyez sur {proceed} pour commencer.
  fast_block: |-
    Bloc {block} sur {blocks}
    Après votre réponse, les jetons accélèrent beaucoup.

    Appuyez sur {proceed} pour commencer.

# By these, and the words above, `check` tells which language a text is in.
common words: aux comment dans des être je mais mon nous oui pourquoi quelle quoi rien sans son sont tout très
