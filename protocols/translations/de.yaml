# German texts, model-translated from the English ones. Have a native speaker check them before a study.
every task:
  key_check: "Tastaturtest\n\nDrücken Sie die Taste {key}."
  practice: "Es folgt eine Übung, die nicht für Ihre Bezahlung zählt.\n\nStarten Sie mit {proceed}."
  practice_again: "Vor der Hauptaufgabe folgt noch eine Übung.\n\nStarten Sie mit {proceed}."
  main: "Jetzt beginnt die Hauptaufgabe.\n\nDrücken Sie {proceed}, wenn Sie bereit sind."
  resumed: |-
    Willkommen zurück. Die Aufgabe geht dort weiter, wo sie unterbrochen wurde.

    Drücken Sie {proceed}, wenn Sie bereit sind.
  paused: "Pause\n\nWeiter mit {proceed}."
  focus_lost: |-
    Pause, weil ein anderes Fenster aktiv ist.

    Klicken Sie in dieses Fenster und drücken Sie dann {proceed}.
  confirm_quit: "Sitzung beenden?\n\nBeenden mit {confirm_quit}, weiter mit {proceed}."
  too_slow: Zu langsam
  correct: Richtig
  wrong: Falsch
  running_bonus: Bonus {bonus}
  closing: |-
    Das war der letzte Durchgang. Vielen Dank!

    Sie haben {total} verdient: {base} und einen Bonus von {bonus}.

    {call_experimenter}
  call_experimenter: Bitte rufen Sie die Versuchsleitung.
  fixation_hint: Schauen Sie auf das Kreuz, wenn es zu sehen ist.
  confidence_instructions: |-
    Nach einer Antwort werden Sie eventuell gefragt, wie sicher Sie sich sind.
    Drücken Sie dann eine der angezeigten Tasten. Ihre Einschätzung ändert nichts an Ihrer Bezahlung.

    Weiter mit {proceed}.
  confidence: Wie sicher sind Sie sich bei Ihrer Antwort?
  confidence_lowest: geraten
  confidence_highest: ganz sicher
  quiz: |-
    Nun folgen einige Fragen zur Anleitung.
    Drücken Sie die Taste, die neben Ihrer Antwort steht.

    Starten Sie mit {proceed}.
  quiz_again: |-
    Nicht alle Antworten waren richtig. Bitte lesen Sie die Anleitung noch einmal.

    Weiter mit {proceed}.
  key_names:
    left: PFEIL LINKS
    right: PFEIL RECHTS
    up: PFEIL OBEN
    down: PFEIL UNTEN
    space: LEERTASTE
    return: EINGABE
    escape: ESC
    tab: TABULATOR
    backspace: RÜCKTASTE
    lshift: UMSCHALT LINKS
    rshift: UMSCHALT RECHTS
    lctrl: STRG LINKS
    rctrl: STRG RECHTS
    comma: KOMMA
    period: PUNKT
    slash: SCHRÄGSTRICH
    minus: MINUS
    equal: GLEICHHEITSZEICHEN
    num_0: ZIFFERNBLOCK 0
    num_1: ZIFFERNBLOCK 1
    num_2: ZIFFERNBLOCK 2
    num_3: ZIFFERNBLOCK 3
    num_4: ZIFFERNBLOCK 4
    num_5: ZIFFERNBLOCK 5
    num_6: ZIFFERNBLOCK 6
    num_7: ZIFFERNBLOCK 7
    num_8: ZIFFERNBLOCK 8
    num_9: ZIFFERNBLOCK 9

triangles:
  instructions:
    - |-
      In jedem Durchgang erzeugt eines dieser beiden Dreiecke einen Stern.
      Die Wolke um ein Dreieck zeigt, wo seine Sterne meist landen.
      {fixation_hint}
      Weiter mit {proceed}.
    - |-
      Die Dreiecke wechseln sich ab: manchmal schnell, manchmal langsam.
      Welches hat den Stern erzeugt? Drücken Sie {left} für das linke und {right} für das rechte.
      {brief_star_hint}
      Weiter mit {proceed}.
    - |-
      Unter dem gewählten Dreieck erscheint ein Balken. Das Dreieck, das den Stern erzeugt hat, leuchtet auf.
      Diese Rückmeldung kann ausbleiben. Dann leuchtet nichts auf, und die Bonusanzeige bleibt stehen.

      Weiter mit {proceed}.
    - |-
      Sie beginnen mit einem Bonus von {bonus}. Eine richtige Antwort bringt {gain}, ein Fehler kostet {cost}.
      Jeder Durchgang zählt, auch wenn Sie die Lösung nicht erfahren.
      {deadline_hint}
      Weiter mit {proceed}.
  brief_star_hint: Das geht auch, wenn der Stern schon weg ist.
  deadline_hint: Zu langsame Antworten zählen als Fehler.
  block: |-
    Block {block} von {blocks}
    Wie oft die Dreiecke wechseln, kann sich von Block zu Block ändern.

    Drücken Sie {proceed}, wenn Sie bereit sind.
  animation: |-
    Sehen Sie sich ein Beispiel an. Das Dreieck, das den Stern erzeugt hat, leuchtet jeweils auf.

    Starten Sie mit {proceed}.
  animation_slow: Hier wechseln die Dreiecke langsam.
  animation_fast: Hier wechseln die Dreiecke schnell.
  rest: "Zeit für eine kurze Pause. Ihr Bonus beträgt {bonus}.\n\nDrücken Sie {proceed}, wenn Sie bereit sind."

tokens:
  baseline: |-
    Zuerst ein Test Ihrer Reaktionszeit. Ein Kreis ist markiert, und gleich springen die Punkte hinein.
    Drücken Sie dann sofort die Taste für diesen Kreis: {left} oder {right}.

    Starten Sie mit {proceed}.
  too_early: Zu früh
  baseline_again: |-
    Bitte wiederholen Sie den Reaktionstest.
    Drücken Sie die Taste für den markierten Kreis, sobald die Punkte springen: {left} oder {right}.

    Starten Sie mit {proceed}.
  instructions:
    - |-
      Nun springen die 15 Punkte nacheinander in den linken oder den rechten Kreis.
      Welcher Kreis hat am Ende mehr? Drücken Sie {left} oder {right}, sobald Sie sicher genug sind.

      Weiter mit {proceed}.
    - |-
      Der Kreis, den Sie gewählt haben, wird markiert.
      Wenn alle Punkte gesprungen sind, sehen Sie, ob Ihre Antwort richtig war.
      {fixation_hint}
      Weiter mit {proceed}.
    - |-
      Sobald Sie geantwortet haben, springen die übrigen Punkte schneller.
      Ein Block endet nach {correct_per_block} richtigen Antworten. Tempo und Genauigkeit sparen also beide Zeit.

      Weiter mit {proceed}.
  slow_block: |-
    Block {block} von {blocks}
    Nach Ihrer Antwort werden die Punkte nur wenig schneller.

    Drücken Sie {proceed}, wenn Sie bereit sind.
  fast_block: |-
    Block {block} von {blocks}
    Nach Ihrer Antwort werden die Punkte viel schneller.

    Drücken Sie {proceed}, wenn Sie bereit sind.

# By these, and the words above, `check` tells which language a text is in.
common words: aber als am auch aus bei dem des du es habe ich im ja kein keine man mein nein nur sein so warum was wer zum
