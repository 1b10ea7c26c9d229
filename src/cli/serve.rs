//! Answers the situations on standard input, for `run` and executables.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::json;

use super::terminal::INPUT;
use super::{Verdict, note, say};
use crate::Error;
use crate::jobs::{Crew, MAX_LINE, Reply, Server, lines};

const BUFFER: usize = 1 << 20;

/// Takes whatever whole lines have arrived, answers them, and flushes before it waits for more. A line that cannot be
/// answered gets a reply that says why.
pub fn serve(server: &Server) -> Verdict {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(io::stdin().lock());
    let (mut input, mut crew) = (BufReader::with_capacity(BUFFER, decoded), Crew::default());
    let (mut next_line, mut all_well) = (1, true);
    while let Some(text) = arrived(&mut input).map_err(Error::file("read", "standard input"))? {
        let batch: Vec<_> = lines(INPUT, next_line, &text).collect();
        next_line += memchr::memchr_iter(b'\n', text.as_bytes()).count();
        let mut waiting = &batch[..];
        while !waiting.is_empty() {
            let (replies, mut out) = (server.replies(&mut crew, waiting)?, String::new());
            let answered = waiting.split_off(..replies.len()).unwrap_or_default();
            for (line, reply) in answered.iter().zip(replies) {
                match reply {
                    Reply::Answer(answer) => out += &answer,
                    Reply::Refusal(mistake) | Reply::OverLimit(mistake) => {
                        all_well = false;
                        out += &json!({"error": mistake.message}).to_string();
                        note(line.report(server.model, mistake));
                    }
                }
                out.push('\n');
            }
            say(out)?;
        }
    }
    Ok(all_well)
}

/// Waits for a line, and returns it with all the whole lines that came along with it. Of a line that is too long, just
/// enough is kept to show that.
fn arrived(input: &mut BufReader<impl Read>) -> io::Result<Option<String>> {
    let (mut bytes, enough) = (Vec::new(), MAX_LINE.0 + 4);
    if input.take(enough).read_until(b'\n', &mut bytes)? as u64 == enough && !bytes.ends_with(b"\n") {
        input.skip_until(b'\n')?;
        bytes.extend(b"...\n");
    }
    let whole = memchr::memrchr(b'\n', input.buffer()).map_or(0, |end| end + 1);
    bytes.extend_from_slice(&input.buffer()[..whole]);
    input.consume(whole);
    // Checking is many times faster than the lossy conversion.
    let text =
        String::from_utf8(bytes).unwrap_or_else(|faulty| String::from_utf8_lossy(faulty.as_bytes()).into_owned());
    Ok(Some(text).filter(|text| !text.is_empty()))
}
