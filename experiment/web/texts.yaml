# What a participant reads in a browser before and after the task, by language.
# The German and French texts are model-translated: have a native speaker read them before a study.
en:
  title: Decision task
  agree: I agree and want to take part
  decline: I do not agree
  declined: You have chosen not to take part, and nothing about you was recorded.
  phone: >-
    Sorry, this task needs a computer with a keyboard, and does not work on a phone or a tablet.
    Please open the same link on a laptop or a desktop computer.
  small_screen: >-
    Sorry, this screen is too small for the task. If you have zoomed in, zoom out and reload this page.
    Otherwise please open the same link on a computer with a larger screen.
  old_browser: >-
    Sorry, the task does not work in this browser. It needs full screen, and must be allowed to store data
    for this site. Please open the same link in a recent Chrome, Edge or Firefox.
  card: |-
    We need to know the size of your screen.
    Hold a bank card, or any card of that size, against the screen. Move the slider until the picture is exactly as wide as the card.
  card_slider: Width of the picture
  card_done: It is as wide as my card
  no_card: I have no card
  full_screen: |-
    The task fills the whole screen, and you play it with the keyboard. It pauses if you leave this page.

    Your answers are saved as you go. If anything goes wrong, open the same link in this browser to carry on.
  start: Start in full screen
  waiting: Waiting for the connection …
  stopped: You have stopped the task. Your answers are saved. To carry on, reload this page.
  to_finish: Press {proceed} to finish.
  finished: You have finished. Thank you for taking part!
  code: "If you are asked for a completion code, enter this one:"
  redirect: Return to the study's platform
  bad_link: This link is incomplete or damaged. Please use the link that you were given, or tell the researcher.
  other_browser: >-
    You began this study in another browser or in a private window. Please open the link there.
    If you cannot, ask the researcher to let you in again.
  other_tab: The task is open in another tab or window. Carry on there, or close it to carry on here.
  too_early: This link is for a later part of the study. Please finish the earlier part first.
  full: Sorry, this study has no places left, so you cannot take part. Thank you for your interest.
  busy: Too many people are taking part at the moment. Please keep this page open. It goes on by itself.
  idle: The task has stopped, because you were away for a long time. To carry on, reload this page.
  problem: Sorry, something went wrong. Your earlier answers are saved. Reload this page to carry on.
  error: >-
    Sorry, a technical problem has stopped the task. Any earlier answers are saved. Please tell the
    researcher. Once they have fixed it, the same link carries on where you stopped.
  preview: This is a preview. To take part, accept the task on the platform first, and then open its link.
  failed_baseline: >-
    Sorry, the task cannot go on, because no answer in the reaction test was correct and in time. Your
    participation ends here. Thank you for trying.
  dropped_out: >-
    Your participation in this study has ended, so you cannot carry on. If you think that this is a mistake,
    please tell the researcher.
  bad_calibration: That size cannot be right. Please match the card again, or choose “I have no card”.
  key_position: Keyboard check. Press the key that is blue in the picture. Any other key lights up in grey.
  if_not_continuing: "If you are not going to carry on:"
  next_url: Please go back to the study's platform with this button.
  next_code: "Please enter this completion code on the study's platform:"
  next_close: You can close this page.
  next_withdraw: >-
    If a platform such as Prolific sent you here, please return or cancel your submission there. You can
    close this page.
de:
  title: Entscheidungsaufgabe
  agree: Ich willige ein und möchte teilnehmen
  decline: Ich willige nicht ein
  declined: Sie nehmen nicht teil, und es wurde nichts über Sie gespeichert.
  phone: >-
    Diese Aufgabe braucht leider einen Computer mit Tastatur und läuft nicht auf Handys oder Tablets.
    Bitte öffnen Sie denselben Link auf einem Laptop oder Desktop-Computer.
  small_screen: >-
    Dieser Bildschirm ist leider zu klein. Falls Sie die Ansicht vergrößert haben, verkleinern Sie sie und
    laden Sie die Seite neu. Öffnen Sie sonst denselben Link auf einem Computer mit größerem Bildschirm.
  old_browser: >-
    Die Aufgabe läuft leider nicht in diesem Browser. Sie braucht den Vollbildmodus und muss Daten für diese
    Website speichern dürfen. Bitte öffnen Sie denselben Link in einem aktuellen Chrome, Edge oder Firefox.
  card: |-
    Wir müssen wissen, wie groß Ihr Bildschirm ist.
    Halten Sie eine Bankkarte oder eine gleich große Karte an den Bildschirm. Bewegen Sie den Regler, bis das Bild genau so breit ist wie die Karte.
  card_slider: Breite des Bildes
  card_done: Es ist so breit wie meine Karte
  no_card: Ich habe keine Karte
  full_screen: |-
    Die Aufgabe füllt den ganzen Bildschirm, und Sie bedienen sie mit der Tastatur. Sie pausiert, wenn Sie diese Seite verlassen.

    Ihre Antworten werden laufend gespeichert. Falls etwas schiefgeht, öffnen Sie denselben Link in diesem Browser, um weiterzumachen.
  start: Im Vollbild starten
  waiting: Warten auf die Verbindung …
  stopped: Sie haben die Aufgabe angehalten. Ihre Antworten sind gespeichert. Laden Sie die Seite neu, um weiterzumachen.
  to_finish: Drücken Sie {proceed}, um abzuschließen.
  finished: Sie sind fertig. Vielen Dank für Ihre Teilnahme!
  code: "Falls Sie nach einem Abschlusscode gefragt werden, geben Sie diesen ein:"
  redirect: Zurück zur Plattform der Studie
  bad_link: >-
    Dieser Link ist unvollständig oder beschädigt. Bitte verwenden Sie den Link, den Sie erhalten haben,
    oder wenden Sie sich an die Studienleitung.
  other_browser: >-
    Sie haben diese Studie in einem anderen Browser oder in einem privaten Fenster begonnen. Bitte öffnen Sie
    den Link dort. Falls das nicht geht, bitten Sie die Studienleitung, Sie wieder freizuschalten.
  other_tab: >-
    Die Aufgabe ist in einem anderen Tab oder Fenster geöffnet. Machen Sie dort weiter, oder schließen Sie es,
    um hier weiterzumachen.
  too_early: Dieser Link gilt für einen späteren Teil der Studie. Bitte schließen Sie zuerst den früheren Teil ab.
  full: >-
    In dieser Studie sind leider keine Plätze mehr frei, daher können Sie nicht teilnehmen. Vielen Dank für
    Ihr Interesse.
  busy: Im Moment nehmen zu viele Personen teil. Bitte lassen Sie diese Seite geöffnet. Es geht von selbst weiter.
  idle: Die Aufgabe wurde angehalten, weil Sie lange abwesend waren. Laden Sie die Seite neu, um weiterzumachen.
  problem: >-
    Leider ist etwas schiefgegangen. Ihre bisherigen Antworten sind gespeichert. Laden Sie die Seite neu, um
    weiterzumachen.
  error: >-
    Leider hat ein technisches Problem die Aufgabe unterbrochen. Bisherige Antworten sind gespeichert. Bitte
    wenden Sie sich an die Studienleitung. Sobald das Problem behoben ist, geht es mit demselben Link
    weiter.
  preview: >-
    Dies ist eine Vorschau. Um teilzunehmen, nehmen Sie die Aufgabe zuerst auf der Plattform an und öffnen
    Sie dann ihren Link.
  failed_baseline: >-
    Die Aufgabe kann leider nicht fortgesetzt werden, weil im Reaktionstest keine Antwort richtig und
    rechtzeitig war. Ihre Teilnahme endet hier. Vielen Dank für Ihren Versuch.
  dropped_out: >-
    Ihre Teilnahme an dieser Studie ist beendet, daher können Sie nicht weitermachen. Falls Sie das für
    einen Irrtum halten, wenden Sie sich bitte an die Studienleitung.
  bad_calibration: >-
    Diese Größe kann nicht stimmen. Bitte stellen Sie sie neu ein, oder wählen Sie „Ich habe keine Karte“.
  key_position: >-
    Tastaturtest. Drücken Sie die Taste, die im Bild blau ist. Jede andere Taste leuchtet grau auf.
  if_not_continuing: "Falls Sie nicht weitermachen:"
  next_url: Bitte kehren Sie mit dieser Schaltfläche zur Plattform der Studie zurück.
  next_code: "Bitte geben Sie diesen Abschlusscode auf der Plattform der Studie ein:"
  next_close: Sie können diese Seite schließen.
  next_withdraw: >-
    Falls Sie über eine Plattform wie Prolific gekommen sind, geben Sie die Studie dort bitte zurück oder
    melden Sie sich von ihr ab. Sie können diese Seite schließen.
fr:
  title: Tâche de décision
  agree: J’accepte et je souhaite participer
  decline: Je n’accepte pas
  declined: Vous avez choisi de ne pas participer, et rien n’a été enregistré sur vous.
  phone: >-
    Désolés, cette tâche demande un ordinateur avec un clavier et ne fonctionne ni sur téléphone ni sur
    tablette. Veuillez ouvrir le même lien sur un ordinateur portable ou de bureau.
  small_screen: >-
    Désolés, cet écran est trop petit pour la tâche. Si vous avez agrandi l’affichage, réduisez-le et
    rechargez la page. Sinon, veuillez ouvrir le même lien sur un ordinateur dont l’écran est plus grand.
  old_browser: >-
    Désolés, la tâche ne fonctionne pas dans ce navigateur. Elle a besoin du plein écran et doit pouvoir
    enregistrer des données pour ce site. Veuillez ouvrir le même lien dans un Chrome, Edge ou Firefox récent.
  card: |-
    Nous avons besoin de connaître la taille de votre écran.
    Posez une carte bancaire, ou une carte de même taille, contre l’écran. Déplacez le curseur jusqu’à ce que l’image ait exactement la largeur de la carte.
  card_slider: Largeur de l’image
  card_done: Elle a la largeur de ma carte
  no_card: Je n’ai pas de carte
  full_screen: |-
    La tâche occupe tout l’écran et se joue au clavier. Elle se met en pause si vous quittez cette page.

    Vos réponses sont enregistrées au fur et à mesure. En cas de problème, ouvrez le même lien dans ce navigateur pour continuer.
  start: Commencer en plein écran
  waiting: En attente de la connexion …
  stopped: Vous avez arrêté la tâche. Vos réponses sont enregistrées. Pour continuer, rechargez cette page.
  to_finish: Appuyez sur {proceed} pour terminer.
  finished: Vous avez terminé. Merci de votre participation !
  code: "Si un code de fin d’étude vous est demandé, saisissez celui-ci :"
  redirect: Retourner sur la plateforme de l’étude
  bad_link: >-
    Ce lien est incomplet ou abîmé. Veuillez utiliser le lien que vous avez reçu, ou prévenir l’équipe de
    recherche.
  other_browser: >-
    Vous avez commencé cette étude dans un autre navigateur ou dans une fenêtre privée. Veuillez y ouvrir le
    lien. Si c’est impossible, demandez à l’équipe de recherche de vous redonner l’accès.
  other_tab: La tâche est ouverte dans un autre onglet. Continuez là-bas, ou fermez-le pour continuer ici.
  too_early: Ce lien mène à une partie ultérieure de l’étude. Veuillez d’abord terminer la partie précédente.
  full: >-
    Désolés, il ne reste plus de place dans cette étude, et vous ne pouvez donc pas participer. Merci de
    votre intérêt.
  busy: Trop de personnes participent en ce moment. Veuillez laisser cette page ouverte. Elle continuera d’elle-même.
  idle: La tâche s’est arrêtée après une longue absence. Pour continuer, rechargez cette page.
  problem: >-
    Désolés, un problème est survenu. Vos réponses précédentes sont enregistrées. Rechargez cette page pour
    continuer.
  error: >-
    Désolés, un problème technique a interrompu la tâche. Vos éventuelles réponses sont enregistrées.
    Veuillez prévenir l’équipe de recherche. Une fois le problème résolu, le même lien vous permettra de
    continuer.
  preview: >-
    Ceci est un aperçu. Pour participer, acceptez d’abord la tâche sur la plateforme, puis ouvrez son lien.
  failed_baseline: >-
    Désolés, la tâche ne peut pas continuer, car aucune réponse au test de réaction n’a été correcte et
    donnée à temps. Votre participation s’arrête ici. Merci d’avoir essayé.
  dropped_out: >-
    Votre participation à cette étude a pris fin, et vous ne pouvez donc pas continuer. Si vous pensez qu’il
    s’agit d’une erreur, veuillez prévenir l’équipe de recherche.
  bad_calibration: >-
    Cette taille est impossible. Veuillez l’ajuster de nouveau, ou choisir « Je n’ai pas de carte ».
  key_position: >-
    Test du clavier. Appuyez sur la touche qui est en bleu sur l’image. Toute autre touche s’allume en gris.
  if_not_continuing: "Si vous ne continuez pas :"
  next_url: Veuillez retourner sur la plateforme de l’étude avec ce bouton.
  next_code: "Veuillez saisir ce code de fin d’étude sur la plateforme de l’étude :"
  next_close: Vous pouvez fermer cette page.
  next_withdraw: >-
    Si vous venez d’une plateforme comme Prolific, veuillez y annuler votre participation. Vous pouvez
    fermer cette page.
