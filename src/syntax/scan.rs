//! A quick pass over text before it is parsed: where items start, and whether nesting would exhaust the stack.

/// How deep brackets, and `if` or `let` inside their own heads, may nest.
pub const MAX_NESTING: usize = 200;

/// The words and single symbols of `text` with their offsets, without comments and strings.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    lexemes(text).filter(|(_, lexeme)| !lexeme.starts_with(['#', '"']))
}

pub fn is_comment(lexeme: &str) -> bool {
    lexeme.starts_with('#')
}

/// The tokens, comments and strings of `text` with their offsets.
pub fn lexemes(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text[at..];
            let first = rest.chars().next()?;
            let length = match first {
                '#' => rest.find(['\n', '\r']),
                '"' => string_length(rest),
                _ if is_letter(first) => rest.find(|c| !is_letter(c)),
                _ => Some(first.len_utf8()),
            };
            let token = &rest[..length.unwrap_or(rest.len())];
            at += token.len();
            if !first.is_whitespace() {
                return Some((at - token.len(), token));
            }
        }
    })
}

fn string_length(text: &str) -> Option<usize> {
    let mut escaped = true;
    let end = text.find(|c| {
        let closes = c == '\n' || c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    end.map(|end| end + 1)
}

/// The offset at which `text` nests past [`MAX_NESTING`], if it does.
pub fn too_deep(text: &str) -> Option<usize> {
    let mut open = Vec::new();
    let mut previous = "";
    for (at, token) in tokens(text) {
        match (token, open.last()) {
            ("(" | "[" | "{", _) => open.push("("),
            ("if" | "let", _) => open.push(token),
            ("<", _) if previous == "List" => open.push(token),
            ("else", Some(&"if")) | (";", Some(&"let")) | (">", Some(&"<")) => drop(open.pop()),
            // The `if` of a generator has no `else`, and ends with the bracket around it.
            (")" | "]" | "}", _) => open.truncate(open.iter().rposition(|&token| token == "(").unwrap_or(0)),
            _ => {}
        }
        if open.len() > MAX_NESTING {
            return Some(at);
        }
        previous = token;
    }
    None
}

/// Cuts `text` before each line that starts with one of `keywords`, so that each piece can be parsed, and fail, alone.
pub fn pieces(text: &str, keywords: &[&str]) -> Vec<std::ops::Range<usize>> {
    let mut starts = vec![0];
    let mut previous = "";
    for (at, token) in tokens(text) {
        let modified = matches!((previous, token), ("observed", "random") | ("memo", "fn"));
        if keywords.contains(&token) && text[..at].ends_with('\n') && !modified {
            starts.push(at);
        }
        previous = token;
    }
    starts.push(text.len());
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
