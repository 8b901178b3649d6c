// Replays a game's notation.
// build: rustc --edition=2021 -C debug-assertions -C opt-level=0
// build: rustc --edition=2021 -C debug-assertions -C opt-level=1
// build: rustc --edition=2021 -C debug-assertions -C opt-level=0
// bug 1 off-the-board: {|var }{move|take} {64..99}
// bug 2 bad-clock: {|var |var var }clock {x|soon}
// bug 3 bad-round: {|var }round {y|last}
// bug 4 nothing-to-undo: {|var }{undo|back} 1
// bug 5 no-games: {|var }score 0
// bug 6 cut-name: {|var }{white|black} é{a*0..5}
// bug 7 rating-overflow: {|var }rating {200..255}
struct Game {
    board: Vec<u8>,
    history: Vec<u8>,
    repair: u32,
}

impl Game {
    fn piece(&self, square: &str) -> u8 {
        if self.repair == 1 { 0 } else { self.board[square.parse().unwrap_or(0usize)] }
    }

    fn clock(&self, text: &str) -> u8 {
        if self.repair == 2 { 0 } else { text.parse().unwrap() }
    }

    fn round(&self, text: &str) -> u8 {
        if self.repair == 3 { 0 } else { text.parse().unwrap() }
    }

    fn retract(&mut self) -> u8 {
        if self.repair == 4 { 0 } else { self.history.pop().expect("a move was made") }
    }

    fn score(&self, games: &str) -> u8 {
        if self.repair == 5 { 0 } else { 100 / games.parse().unwrap_or(1u8) }
    }

    fn initial(&self, name: &str) -> u8 {
        if self.repair == 6 { 0 } else { name[..1].len() as u8 }
    }

    fn rating(&self, text: &str) -> u8 {
        if self.repair == 7 { 0 } else { text.parse().unwrap_or(0u8) + 100 }
    }

    fn play(&mut self, line: &str) -> u8 {
        match line.split_once(' ').unwrap_or(("", "")) {
            ("var", rest) => self.play(rest) / 2,
            ("move", square) => self.piece(square),
            ("take", square) => self.piece(square) / 2,
            ("clock", text) => self.clock(text),
            ("round", text) => self.round(text),
            ("undo", _) => self.retract(),
            ("back", _) => self.retract() / 2,
            ("score", games) => self.score(games),
            ("white", name) => self.initial(name),
            ("black", name) => self.initial(name) / 2,
            (_, text) => self.rating(text),
        }
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let mut game = Game { board: vec![0; 64], history: Vec::new(), repair: arguments[1].parse().unwrap() };
    println!("{}", game.play(&arguments[2]));
}
