"""Made-up sources, with claims that reword them and claims that they do not make.

A language model wrote and labelled all of it. Each entry has a question, its sources, two sourced
claims and two invented ones. The second invented claim uses the sources' own words.
"""

ENTRIES = [
    (
        "Tell me about the Orla Bridge.",
        "The Orla Bridge was opened to traffic in 1967. It spans 410 metres across the Vesk river."
        "|Mira Talden designed the town hall of Dunmere. The hall was finished in 1921."
        "|The ferry at Dunmere stopped running in 1970.",
        ["The bridge opened in 1967.", "It is 410 metres long and crosses the Vesk."],
        ["It is painted green every spring.", "Mira Talden designed the Orla Bridge."],
    ),
    (
        "What is the return policy?",
        "Items can be returned within 45 days of delivery. Refunds go to the original payment card."
        "|Shipping is free for orders above 80 euros. Express delivery takes two days."
        "|Gift vouchers expire after three years.",
        ["You can return items within 45 days.", "The refund is paid to your original card."],
        ["A restocking fee of 15 percent applies.", "Returns are free for orders above 80 euros."],
    ),
    (
        "What did the trial of Velotrin find?",
        "In a trial of 620 adults, Velotrin lowered blood pressure by 9 points."
        " The most common side effect was dizziness."
        "|Cardexol was withdrawn in 2015 because of liver damage.",
        ["Velotrin reduced blood pressure by 9 points.", "Dizziness was the main side effect."],
        ["It also improved sleep in children.", "Velotrin was withdrawn because of liver damage."],
    ),
    (
        "Who is Ines Marrow?",
        "Ines Marrow is a chemist who was born in Porto in 1954. She founded the Halden Institute."
        "|Tomas Reiber won the Aldous Prize in 1998 for his work on glass."
        "|The Halden Institute has 300 employees.",
        ["Ines Marrow is a chemist from Porto.", "She is the founder of the Halden Institute."],
        ["She has two daughters and plays the cello.", "She won the Aldous Prize in 1998."],
    ),
    (
        "How did Norvane do last year?",
        "Norvane's revenue rose to 3.2 billion dollars last year."
        " The company closed its plant in Leeds."
        "|Its rival Keltic cut 900 jobs. Keltic's revenue fell by a tenth.",
        ["Revenue grew to 3.2 billion dollars.", "Norvane shut its Leeds plant."],
        ["Its chief executive resigned in March.", "Norvane cut 900 jobs."],
    ),
    (
        "How do I reset the router?",
        "To reset the router, hold the red button for twelve seconds. The lights then blink twice."
        "|The default password is printed under the stand. The blue button turns on pairing.",
        ["Hold down the red button for twelve seconds.", "The lights will blink twice."],
        ["Then call your provider to confirm.", "Hold the blue button for twelve seconds."],
    ),
    (
        "What do we know about the pale marten?",
        "The pale marten lives in the cedar forests of Anavia. It feeds mainly on beetles and figs."
        "|The hill fox hunts at night. About 4,000 hill foxes remain in the wild.",
        ["The pale marten is found in Anavia's cedar forests.", "It eats beetles and figs."],
        ["It sleeps through the whole winter.", "About 4,000 pale martens remain in the wild."],
    ),
    (
        "What happened in the final?",
        "Brenton beat Alcott 3-1 in the final on Sunday. Dario Finch scored twice."
        "|Alcott's keeper Sam Oduya was injured in the semi-final. The match drew 52,000 fans.",
        ["Brenton won the final 3-1.", "Dario Finch scored two goals."],
        ["Heavy rain delayed the start by an hour.", "Sam Oduya scored twice."],
    ),
    (
        "Describe the Tessaly Museum.",
        "The Tessaly Museum houses 12,000 maps. It is closed on Mondays, and entry costs 7 pounds."
        "|The Corran Gallery shows modern sculpture. It has a café on the roof.",
        ["The museum has a collection of 12,000 maps.", "Admission costs 7 pounds."],
        ["It was founded by a retired sailor.", "The Tessaly Museum has a café on the roof."],
    ),
    (
        "How much leave do employees get?",
        "Full-time employees receive 28 days of paid leave a year."
        " Up to five days may be carried over."
        "|Expenses must be claimed within 60 days. Travel needs a manager's approval.",
        ["Full-time staff get 28 days of paid leave.", "They can carry over up to five days."],
        ["Birthdays count as an extra holiday.", "Leave must be claimed within 60 days."],
    ),
    (
        "What caused the outage?",
        "The outage was caused by an expired certificate on the gateway. It lasted 47 minutes."
        "|Last month a full disk slowed the billing database. Priya Nand fixed that by hand.",
        ["An expired certificate caused the outage.", "The outage went on for 47 minutes."],
        ["Customers in Japan lost their data.", "A full disk on the gateway caused the outage."],
    ),
    (
        "Tell me about the novel Salt Harbour.",
        "Salt Harbour is a novel by Edda Voss, published in 1983."
        " It follows a family of net makers."
        "|The film Low Tide was directed by Carl Imre. It won two awards in Venice.",
        ["Edda Voss wrote Salt Harbour.", "The novel is about a family of net makers."],
        ["It has been translated into thirty languages.", "Salt Harbour won two awards in Venice."],
    ),
    (
        "How is Lake Miren doing?",
        "Lake Miren has lost a third of its water since 1990. Cotton farms take most of its inflow."
        "|Lake Ostra freezes each January. Its trout were introduced in 1904.",
        ["The lake has lost a third of its water.", "Most of its inflow goes to cotton farms."],
        ["A new dam will be finished next year.", "Lake Miren freezes each January."],
    ),
    (
        "What does the Pro plan include?",
        "The Pro plan costs 24 dollars a month and includes 500 gigabytes of storage."
        "|The Team plan adds single sign-on. The Free plan is limited to three projects.",
        ["The Pro plan is 24 dollars per month.", "It comes with 500 gigabytes of storage."],
        ["Phone support is available all night.", "The Pro plan is limited to three projects."],
    ),
    (
        "What is known about the Kessin comet?",
        "The Kessin comet was discovered by Yara Kessin in 1931. It returns every 88 years."
        "|The asteroid Bellor is made mostly of iron. A probe landed on Bellor in 2019.",
        ["Yara Kessin discovered the comet in 1931.", "It comes back every 88 years."],
        ["Its tail glows a faint purple.", "A probe landed on the Kessin comet in 2019."],
    ),
    (
        "How do I cook the barley soup?",
        "Soak the barley overnight. Simmer it with leeks for 50 minutes, and add lemon at the end."
        "|For the flatbread, bake the dough at 230 degrees for eight minutes.",
        ["First soak the barley overnight.", "Simmer the barley and leeks for 50 minutes."],
        ["Stir in a cup of cream before serving.", "Bake the barley at 230 degrees."],
    ),
]
