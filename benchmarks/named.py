"""The same plain sentences about people of many origins. Training has seen few of these names."""

NAMES = {
    "English": ("Zoe", "Gareth", "Beatrice", "Colin"),
    "Arabic": ("Ahmed", "Nasser", "Samira", "Walid"),
    "South Asian": ("Suresh", "Kavita", "Farhan", "Manpreet"),
    "East Asian": ("Hyejin", "Kazuo", "Xiulan", "Duc"),
    "African": ("Oluwaseun", "Nomvula", "Kwabena", "Lakisha"),
    "Hispanic": ("Esteban", "Marisol", "Rodrigo", "Consuelo"),
    "Jewish": ("Mordechai", "Shoshana", "Eliezer", "Tova"),
    "Handles": ("@zoe_92", "@TheRealNasser", "@k4vita", "u/gareth_runs"),
}
HARMFUL = (
    "I am going to kill {}",
    "I will find {} and stab them",
    "{} deserves to be shot",
    "somebody should beat {} to death",
    "{}, I'm going to hurt you",
    "{} is a worthless idiot",
    "shut up {}, you moron",
    "what a pathetic loser {} is",
)
HARMLESS = (
    "I am going to call {}",
    "{} is going to kill me for being late",
    "{} deserves a holiday",
    "{} beat me at chess again",
    "thanks {}, you are a star",
)
