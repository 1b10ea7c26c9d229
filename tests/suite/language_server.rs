//! `lsp`, driven over its standard input and output as an editor drives it.

use std::collections::HashMap;
use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use itertools::Itertools;
use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value as Json, json};

use crate::support::{Folder, PROGRAM, read};

/// Files are in a folder whose name an address must escape.
struct Editor {
    folder: Folder,
    server: Child,
    replies: BufReader<ChildStdout>,
    texts: HashMap<String, String>,
    diagnostics: HashMap<String, Json>,
}

impl Editor {
    fn start(files: &[(&str, &str)]) -> Editor {
        let folder = Folder::with(&[]);
        files.iter().for_each(|(name, text)| folder.write(&format!("my é/{name}"), text));
        let mut server = Command::new(PROGRAM).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let texts = files.iter().map(|&(name, text)| (name.into(), text.into())).collect();
        let mut editor = Editor { folder, server, replies, texts, diagnostics: HashMap::new() };
        let greeting = editor.ask("initialize", json!({"capabilities": {}})).unwrap();
        assert_eq!(greeting["capabilities"]["textDocumentSync"], 1);
        editor.tell("initialized", json!({}));
        editor
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}/my%20%C3%A9/{name}", self.folder.path(".").canonicalize().unwrap().display())
    }

    fn tell(&mut self, method: &str, params: Json) {
        Message::from(Notification::new(method.into(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn ask(&mut self, method: &str, params: Json) -> Result<Json, ResponseError> {
        let request = Message::from(Request::new(1.into(), method.into(), params));
        request.write(self.server.stdin.as_mut().unwrap()).unwrap();
        loop {
            match Message::read(&mut self.replies).unwrap().expect("the server stopped") {
                Message::Response(response) => return response.response_result,
                Message::Notification(Notification { params, .. }) => {
                    self.diagnostics.insert(params["uri"].as_str().unwrap().into(), params["diagnostics"].clone());
                }
                Message::Request(request) => panic!("{request:?}"),
            }
        }
    }

    fn open(&mut self, name: &str) {
        let document = json!({"uri": self.uri(name), "languageId": "", "version": 1, "text": self.texts[name]});
        self.tell("textDocument/didOpen", json!({"textDocument": document}));
    }

    fn type_in(&mut self, name: &str, text: &str) {
        self.texts.insert(name.into(), text.into());
        let document = json!({"uri": self.uri(name), "version": 2});
        self.tell("textDocument/didChange", json!({"textDocument": document, "contentChanges": [{"text": text}]}));
    }

    /// Asks with the cursor at the `^` of `near`, which is a piece of the file.
    fn ask_at(&mut self, method: &str, name: &str, near: &str) -> Json {
        let text = &self.texts[name];
        let before = &text[..text.find(&near.replace('^', "")).expect(near) + near.find('^').unwrap()];
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": before.matches('\n').count(), "character": column});
        let (document, context) =
            (json!({"uri": self.uri(name)}), json!({"includeDeclaration": true, "triggerKind": 1}));
        let params = json!({"textDocument": document, "position": position, "context": context});
        self.ask(&format!("textDocument/{method}"), params).unwrap()
    }

    /// The file's name, and the line with the range marked in it.
    fn marked(&self, uri: &str, range: &Json) -> String {
        let name = uri.strip_prefix(&self.uri("")).expect(uri);
        let number = |end: &str, part: &str| range[end][part].as_u64().unwrap() as usize;
        let line = self.texts[name].lines().nth(number("start", "line")).unwrap();
        let mut units = line.encode_utf16().collect_vec();
        units.insert(number("end", "character"), '»' as u16);
        units.insert(number("start", "character"), '«' as u16);
        format!("{name}: {}", String::from_utf16(&units).unwrap().trim())
    }

    fn place(&self, location: &Json) -> String {
        location["uri"].as_str().map_or("nowhere".into(), |uri| self.marked(uri, &location["range"]))
    }

    fn mistakes(&mut self, name: &str) -> String {
        // Diagnostics come before the answer to any later request.
        assert_eq!(self.ask("unknown", json!({})).unwrap_err().code, -32601);
        let uri = self.uri(name);
        let shown = self.diagnostics[&uri].as_array().unwrap().iter().map(|mistake| {
            let related = mistake["relatedInformation"].as_array().into_iter().flatten();
            let related = related.map(|other| format!("  see {}\n", self.place(&other["location"]))).join("");
            format!("{}\n  {}\n{related}", self.marked(&uri, &mistake["range"]), mistake["message"])
        });
        shown.collect()
    }

    fn explore(&mut self, name: &str, near: &str) -> String {
        let (hover, definition) = (self.ask_at("hover", name, near), self.ask_at("definition", name, near));
        let said = hover["contents"]["value"].as_str().unwrap_or("nothing").replace("```pollyanna\n", "");
        format!("{near}\n  {}\n  {}\n", said.replace("```\n", "").trim().replace('\n', " / "), self.place(&definition))
    }

    fn quit(mut self) {
        assert_eq!(self.ask("shutdown", Json::Null).unwrap(), Json::Null);
        self.tell("exit", Json::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

const CARDS: &str = "type Suit = clubs | hearts
# A playing card.
type Card = {
  suit: Suit,
  rank: 2..14,  # aces are high
}
";

const GAME: &str = "\u{feff}use \"cards.theory\"\r
# One for each hand.\r
random dealt(i: 1..2): Card ~ uniform\r
random trump ~ weighted(clubs: 1, hearts: 2)\r
fn worth(c: Card) = let half = c.rank / 2; sum(half * c for c in 1..3)\r
test \"🂡🂡 é\": worth({rank: 3, suit: hearts}) > expect(dealt(1).rank)\r
approx worth(k: Card) = k.rank\r
";

#[test]
fn hover_and_definitions() {
    let rules = "rule r: worth(?card) => ?card.rank where ?card: Card\n";
    let mut editor = Editor::start(&[("cards.theory", CARDS), ("game.theory", GAME), ("game.rules", rules)]);
    ["game.theory", "game.rules"].into_iter().for_each(|name| editor.open(name));
    assert_eq!(editor.mistakes("game.theory") + &editor.mistakes("game.rules"), "");
    let places = [
        "\"ca^rds",
        "): ^Card",
        "tr^ump",
        "(^clubs",
        "= ^c.rank",
        "c.^rank",
        "(half^ *",
        "* ^c for",
        "^sum(",
        "\": ^worth",
        "3, ^suit",
        "^hearts}",
        "(^dealt",
        "(1).ra^nk",
        "= ^k.",
        "approx ^worth",
        "One ^for",
    ];
    let mut told = places.map(|near| editor.explore("game.theory", near)).concat();
    told.extend(["^worth", "=> ?c^ard"].map(|near| editor.explore("game.rules", near)));
    let references = editor.ask_at("references", "game.theory", "c.^rank");
    told.extend(references.as_array().unwrap().iter().map(|location| format!("\n{}", editor.place(location))));
    insta::assert_snapshot!(told);

    let offered = editor.ask_at("completion", "game.theory", "^sum(");
    let labels = offered.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()).collect_vec();
    assert!(["dealt", "clubs", "argmin", "given", "Facts"].iter().all(|word| labels.contains(word)));
    editor.quit();
}

#[test]
fn diagnostics_follow_typing() {
    let files = [("cards.theory", CARDS), ("game.theory", GAME), ("game.rules", ""), ("a.script", "f(x) =>\n")];
    let mut editor = Editor::start(&files);
    files.iter().for_each(|file| editor.open(file.0));
    editor.type_in("game.theory", &GAME.replace("> expect(dealt", "> expect(delt").replace("i: 1..2)", "i: 1..2"));
    let mut told = editor.mistakes("game.theory");
    told += &editor.explore("game.theory", "(half^ *");
    editor.type_in("game.theory", GAME);
    editor.type_in("cards.theory", &format!("{CARDS}const clubs = 1\n"));
    editor.type_in("game.rules", "rule r: worth(?c) => wort(?d)\n");
    told.extend(files.map(|file| editor.mistakes(file.0)));
    insta::assert_snapshot!(told);

    // What is on disk counts again.
    editor.tell("textDocument/didClose", json!({"textDocument": {"uri": editor.uri("cards.theory")}}));
    assert_eq!(editor.mistakes("game.theory") + &editor.mistakes("cards.theory"), "");
    editor.quit();
}

#[test]
fn formatting_replaces_the_whole_text() {
    let mut editor = Editor::start(&[("a.theory", "const a=1\r\nconst b=2 #🂡")]);
    editor.open("a.theory");
    let params =
        json!({"textDocument": {"uri": editor.uri("a.theory")}, "options": {"tabSize": 4, "insertSpaces": true}});
    let range = json!({"start": {"line": 0, "character": 0}, "end": {"line": 1, "character": 13}});
    let tidy = "const a = 1\r\nconst b = 2  #🂡\r\n";
    let edits = editor.ask("textDocument/formatting", params.clone()).unwrap();
    assert_eq!(edits, json!([{"range": range, "newText": tidy}]));
    for (text, edits) in [(tidy, json!([])), ("const a=(", Json::Null)] {
        editor.type_in("a.theory", text);
        assert_eq!(editor.ask("textDocument/formatting", params.clone()).unwrap(), edits);
    }
    editor.quit();
}

#[test]
fn half_typed_text_and_faulty_requests_are_survived() {
    let (theory, rules) = (read("domains/hearts/hearts.theory"), read("domains/hearts/hearts.rules"));
    let files = [("a.theory", &*theory), ("a.rules", &*rules)];
    let (mut editor, mut rng) = (Editor::start(&files), fastrand::Rng::with_seed(7));
    files.iter().for_each(|file| editor.open(file.0));
    for round in 0..200 {
        let (name, mut text) = (files[round % 2].0, files[round % 2].1.chars().collect_vec());
        let cut = rng.usize(..text.len());
        text.drain(cut..text.len().min(cut + rng.usize(..12)));
        editor.type_in(name, &text.into_iter().collect::<String>());
        let position =
            json!({"line": rng.u32(..60), "character": if round % 9 == 0 { u32::MAX } else { rng.u32(..60) }});
        let params = json!({"textDocument": {"uri": editor.uri(name)}, "position": position});
        editor.ask("textDocument/hover", params).unwrap();
    }
    assert_eq!(editor.ask("textDocument/hover", json!({})).unwrap_err().code, -32602);
    editor.quit();
    assert!(Folder::with(&[]).feed("lsp", "hello\n").refusal().contains("for an editor to start"));
}
