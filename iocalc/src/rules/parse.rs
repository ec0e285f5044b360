//! Turns a command's plain words into a plan.

use super::goods::{Building, Resource};
use super::order::{ORDERS_MAX, Order, Plan};
use super::settlement::WORKERS_MAX;
use super::words::{Noun, Verb, Word, look_up};

/// What a command means.
#[derive(Debug, PartialEq, Eq)]
pub struct Reading {
    pub plan: Plan,
    /// What the routes tell a caller. They count words and never repeat them.
    pub warnings: Vec<String>,
    /// Each part that the plan ignores or only guesses at. The routes play such a command, and the page does not.
    pub doubts: Vec<Doubt>,
}

/// A part of a command that was not understood, in lowercase.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Doubt {
    UnknownWord(String),
    /// A number that is not followed by "workers".
    StrayNumber(String),
    /// Known words that do not make exactly one order.
    UnclearOrder(String),
}

/// The words of one order.
#[derive(Debug, Default)]
struct Clause {
    verb: Option<Verb>,
    nouns: Vec<Noun>,
    /// How many nouns came before "for".
    before_for: Option<usize>,
    crew: Option<u32>,
    negated: bool,
    /// Its known words as they were written.
    written: Vec<String>,
}

impl Clause {
    fn is_empty(&self) -> bool {
        self.verb.is_none() && self.nouns.is_empty()
    }

    /// Whether `order` leaves out something that the clause names, as "gather wood" does of "gather wood stone".
    fn says_more_than(&self, order: Order) -> bool {
        let (nouns, after_for) = self.nouns.split_at(self.before_for.unwrap_or(self.nouns.len()));
        let resources =
            |nouns: &[Noun]| nouns.iter().filter(|noun| matches!(noun, Noun::Resource(_))).count();
        let meaning = |noun| self.verb.map_or_else(|| bare_noun(noun), |verb| phrase(verb, noun));
        match order {
            Order::Trade { .. } => resources(nouns) > 1 || resources(after_for) > 1,
            Order::Ration => nouns.iter().any(
                |noun| matches!(noun, Noun::Resource(resource) if *resource != Resource::Food),
            ),
            Order::Repair if nouns.iter().any(|noun| matches!(noun, Noun::Building(_))) => true,
            _ => {
                nouns.len() > 1
                    && nouns.iter().filter_map(|&noun| meaning(noun)).any(|other| other != order)
            }
        }
    }
}

pub fn parse(command: &str) -> Reading {
    let mut doubts = Vec::new();
    let clauses = clauses(known_words(command, &mut doubts), &mut doubts);
    let ignored = doubts.len();
    let mut plan = Plan::default();
    let (mut unclear, mut surplus) = (0, 0);
    let mut last_verb = None;
    for clause in clauses.iter().filter(|clause| !clause.negated) {
        let doubt = || Doubt::UnclearOrder(clause.written.join(" "));
        if clause.is_empty() {
            doubts.extend(clause.crew.map(|_| doubt()));
            continue;
        }
        last_verb = clause.verb.or(last_verb);
        let order = order_of(clause, last_verb);
        doubts.extend(order.is_none_or(|order| clause.says_more_than(order)).then(doubt));
        match order {
            Some(order) => surplus += usize::from(!plan.add(order, clause.crew)),
            None => unclear += 1,
        }
    }
    let warnings = [
        (ignored > 0).then(|| format!("Words not understood, and ignored: {ignored}.")),
        (unclear > 0).then(|| format!("Orders too unclear to follow: {unclear}.")),
        (surplus > 0)
            .then(|| format!("A season holds {ORDERS_MAX} orders. Orders dropped: {surplus}.")),
        plan.tasks()
            .is_empty()
            .then(|| "The command holds no order, so the workers will only forage.".to_owned()),
    ];
    Reading { plan, warnings: warnings.into_iter().flatten().collect(), doubts }
}

/// The known words and how each was written, with punctuation as breaks. The rest are added to `doubts`.
fn known_words(command: &str, doubts: &mut Vec<Doubt>) -> Vec<(Word, String)> {
    let mut words = Vec::new();
    for phrase in command.to_lowercase().split([',', ';', '.', '!', '?', '&', '+']) {
        let runs = phrase
            .split(|c: char| !c.is_alphanumeric() && c != '\'')
            .map(|run| run.trim_matches('\''));
        for run in runs.filter(|run| !run.is_empty()) {
            match look_up(run) {
                Some(word) => words.push((word, run.to_owned())),
                None => doubts.push(Doubt::UnknownWord(run.to_owned())),
            }
        }
        words.push((Word::Break, String::new()));
    }
    words
}

fn clauses(words: Vec<(Word, String)>, doubts: &mut Vec<Doubt>) -> Vec<Clause> {
    let mut done = Vec::new();
    let mut clause = Clause::default();
    let mut words = words.into_iter().peekable();
    while let Some((word, written)) = words.next() {
        let ends_clause = match word {
            Word::Break => true,
            Word::Not => !clause.is_empty(),
            Word::Verb(verb) => {
                !clause.nouns.is_empty() || clause.verb.is_some_and(|held| held != verb)
            }
            _ => false,
        };
        if ends_clause {
            done.push(std::mem::take(&mut clause));
        }
        if word != Word::Break {
            clause.written.push(written.clone());
        }
        match word {
            Word::Verb(verb) => clause.verb = Some(verb),
            Word::Noun(noun) => clause.nouns.push(noun),
            Word::Number(crew) => match words.next_if(|(next, _)| *next == Word::Workers) {
                Some((_, workers)) => {
                    clause.crew = Some(crew.clamp(1, WORKERS_MAX));
                    clause.written.push(workers);
                }
                None => doubts.push(Doubt::StrayNumber(written)),
            },
            Word::Workers => clause.nouns.push(Noun::Settlement),
            Word::For => clause.before_for = Some(clause.nouns.len()),
            Word::Not => clause.negated = true,
            Word::Break | Word::Filler => {}
        }
    }
    done.push(clause);
    done
}

fn order_of(clause: &Clause, last_verb: Option<Verb>) -> Option<Order> {
    match (clause.verb, clause.nouns.as_slice()) {
        (Some(Verb::Trade), nouns) => {
            let (give, take) = nouns.split_at(clause.before_for.unwrap_or(nouns.len()));
            trade(first_resource(give), first_resource(take).unwrap_or(Resource::Coin))
        }
        (Some(Verb::Buy), nouns) => trade(Some(Resource::Coin), first_resource(nouns)?),
        (Some(verb), nouns) => {
            nouns.iter().find_map(|&noun| phrase(verb, noun)).or_else(|| bare_verb(verb, nouns))
        }
        // "gather wood and stone" lends its verb to the lone noun.
        (None, &[noun]) => {
            last_verb.and_then(|verb| phrase(verb, noun)).or_else(|| bare_noun(noun))
        }
        (None, nouns) => nouns.iter().find_map(|&noun| bare_noun(noun)),
    }
}

fn first_resource(nouns: &[Noun]) -> Option<Resource> {
    nouns
        .iter()
        .find_map(|noun| if let Noun::Resource(resource) = noun { Some(*resource) } else { None })
}

fn trade(give: Option<Resource>, take: Resource) -> Option<Order> {
    (give != Some(take)).then_some(Order::Trade { give, take })
}

fn phrase(verb: Verb, noun: Noun) -> Option<Order> {
    match (verb, noun) {
        (Verb::Gather, Noun::Resource(_) | Noun::Building(_)) => bare_noun(noun),
        (Verb::Grow, Noun::Resource(Resource::Food))
        | (Verb::Build, Noun::Resource(Resource::Coin)) => bare_noun(noun),
        (Verb::Build | Verb::Grow, Noun::Building(building)) => Some(Order::Build(building)),
        (Verb::Build | Verb::Grow, Noun::Defences) => Some(Order::Build(Building::Bastion)),
        (Verb::Build | Verb::Grow, Noun::Settlement) => Some(Order::Expand),
        (Verb::Build | Verb::Grow | Verb::Repair, Noun::Morale) => Some(Order::Feast),
        (Verb::Build | Verb::Grow | Verb::Repair | Verb::Reduce, Noun::Walls) => {
            Some(Order::Repair)
        }
        (Verb::Repair, Noun::Building(Building::Bastion)) => Some(Order::Build(Building::Bastion)),
        (Verb::Reduce, Noun::Rival | Noun::Pressure) => Some(Order::Defend),
        (Verb::Reduce, Noun::Resource(Resource::Food)) => Some(Order::Ration),
        _ => None,
    }
}

fn bare_verb(verb: Verb, nouns: &[Noun]) -> Option<Order> {
    match verb {
        Verb::Gather if nouns.is_empty() => Some(Order::Gather(Resource::Food)),
        Verb::Grow if nouns.is_empty() => Some(Order::Expand),
        Verb::Repair => Some(Order::Repair),
        Verb::Defend => Some(Order::Defend),
        Verb::Raid => Some(Order::Raid),
        Verb::Scout => Some(Order::Scout),
        Verb::Ration => Some(Order::Ration),
        _ => None,
    }
}

fn bare_noun(noun: Noun) -> Option<Order> {
    match noun {
        Noun::Resource(Resource::Coin) => trade(None, Resource::Coin),
        Noun::Resource(resource) => Some(Order::Gather(resource)),
        Noun::Building(Building::Farm) => Some(Order::Gather(Resource::Food)),
        Noun::Building(Building::Quarry) => Some(Order::Gather(Resource::Stone)),
        Noun::Building(Building::Mine) => Some(Order::Gather(Resource::Ore)),
        Noun::Building(building) => Some(Order::Build(building)),
        Noun::Walls => Some(Order::Repair),
        Noun::Defences => Some(Order::Defend),
        Noun::Morale => Some(Order::Feast),
        Noun::Pressure => Some(Order::Raid),
        Noun::Settlement | Noun::Rival => None,
    }
}
