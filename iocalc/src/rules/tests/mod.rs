mod balance;
mod endings;
mod seasons;
mod words;
