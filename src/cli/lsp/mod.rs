//! `lsp`: the protocol's loop. Each answer is worked out afresh from the text of the open files.

mod analysis;
mod answers;
mod places;

use std::collections::BTreeMap;
use std::fmt::Display;

use gen_lsp_types::{self as lsp, Notification as _, Request as _, Uri};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};

use self::analysis::Analysis;
use super::{Verdict, note};
use crate::Error;
use crate::syntax::Diagnostic;

/// The files that the editor has open, by address.
type Documents = BTreeMap<String, Document>;

struct Document {
    text: String,
    version: i32,
    /// What the editor takes it for, which counts only where it has no extension.
    language: String,
}

struct Server {
    connection: Connection,
    documents: Documents,
    /// Whether a file has changed since the diagnostics were sent.
    is_stale: bool,
}

pub fn serve() -> Verdict {
    let (connection, threads) = Connection::stdio();
    let capabilities = lsp::ServerCapabilities {
        text_document_sync: Some(lsp::TextDocumentSyncKind::Full.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        completion_provider: Some(lsp::CompletionOptions::default()),
        document_formatting_provider: Some(true.into()),
        ..Default::default()
    };
    connection.initialize(serde_json::to_value(capabilities).map_err(broken)?).map_err(broken)?;
    let was_shut_down = Server { connection, documents: Documents::new(), is_stale: false }.run()?;
    threads.join().map_err(broken)?;
    Ok(was_shut_down)
}

fn broken(cause: impl Display) -> Error {
    let mistake = Diagnostic::unplaced(format!("cannot talk to the editor: {cause}"));
    mistake.hint("`pollyanna lsp` is for an editor to start").into()
}

impl Server {
    fn run(mut self) -> Verdict {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request).map_err(broken)? => {
                    return Ok(true);
                }
                Message::Request(request) => {
                    self.publish()?;
                    self.send(self.answer(request))?;
                }
                Message::Notification(notice) if notice.method == lsp::ExitNotification::METHOD.as_str() => break,
                Message::Notification(notice) => self.hear(notice).unwrap_or_else(|error| note(error.report())),
                Message::Response(_) => {}
            }
            // Keystrokes that came during a check are checked together.
            if self.connection.receiver.is_empty() {
                self.publish()?;
            }
        }
        Ok(false)
    }

    fn send(&self, message: impl Into<Message>) -> Result<(), Error> {
        self.connection.sender.send(message.into()).map_err(broken)
    }

    fn hear(&mut self, Notification { method, params }: Notification) -> Result<(), Error> {
        match method.as_str().into() {
            lsp::LspNotificationMethod::TextDocumentDidOpen => {
                let opened = serde_json::from_value::<lsp::DidOpenTextDocumentParams>(params).map_err(broken)?;
                let lsp::TextDocumentItem { uri, language_id, version, text } = opened.text_document;
                self.documents.insert(uri.0, Document { text, version, language: language_id.to_string() });
            }
            lsp::LspNotificationMethod::TextDocumentDidChange => {
                let mut changed = serde_json::from_value::<lsp::DidChangeTextDocumentParams>(params).map_err(broken)?;
                let document = self.documents.get_mut(&changed.text_document.text_document_identifier.uri.0);
                if let Some(document) = document
                    && let Some(lsp::TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole)) =
                        changed.content_changes.pop()
                {
                    (document.text, document.version) = (whole.text, changed.text_document.version);
                }
            }
            lsp::LspNotificationMethod::TextDocumentDidClose => {
                let closed = serde_json::from_value::<lsp::DidCloseTextDocumentParams>(params).map_err(broken)?;
                self.documents.remove(&closed.text_document.uri.0);
                self.send_diagnostics(closed.text_document.uri, None, Vec::new())?;
            }
            lsp::LspNotificationMethod::TextDocumentDidSave
            | lsp::LspNotificationMethod::WorkspaceDidChangeWatchedFiles => {}
            _ => return Ok(()),
        }
        self.is_stale = true;
        Ok(())
    }

    /// Checks every open file, since any may use the one that changed.
    fn publish(&mut self) -> Result<(), Error> {
        if !std::mem::take(&mut self.is_stale) {
            return Ok(());
        }
        self.documents.iter().try_for_each(|(uri, document)| {
            let diagnostics = Analysis::of(uri, &self.documents).map(|analysis| analysis.diagnostics());
            self.send_diagnostics(uri.as_str().into(), Some(document.version), diagnostics.unwrap_or_default())
        })
    }

    fn send_diagnostics(&self, uri: Uri, version: Option<i32>, diagnostics: Vec<lsp::Diagnostic>) -> Result<(), Error> {
        let params = lsp::PublishDiagnosticsParams { uri, version, diagnostics };
        self.send(Notification::new(lsp::PublishDiagnosticsNotification::METHOD.to_string(), params))
    }

    fn answer(&self, request: Request) -> Response {
        let at = |place: &lsp::TextDocumentPositionParams| {
            let analysis = Analysis::of(&place.text_document.uri.0, &self.documents)?;
            Some((analysis.places.offset(analysis.file, place.position), analysis))
        };
        match request.method.as_str().into() {
            lsp::HoverRequest::METHOD => respond::<lsp::HoverRequest>(request, |params| {
                let (offset, analysis) = at(&params.text_document_position_params)?;
                analysis.hover(offset)
            }),
            lsp::DefinitionRequest::METHOD => respond::<lsp::DefinitionRequest>(request, |params| {
                let (offset, analysis) = at(&params.text_document_position_params)?;
                Some(lsp::Definition::from(analysis.definition(offset)?).into())
            }),
            lsp::ReferencesRequest::METHOD => respond::<lsp::ReferencesRequest>(request, |params| {
                let (offset, analysis) = at(&params.text_document_position_params)?;
                analysis.references(offset, params.context.include_declaration)
            }),
            lsp::CompletionRequest::METHOD => respond::<lsp::CompletionRequest>(request, |params| {
                Some(at(&params.text_document_position_params)?.1.completions().into())
            }),
            lsp::DocumentFormattingRequest::METHOD => respond::<lsp::DocumentFormattingRequest>(request, |params| {
                Analysis::of(&params.text_document.uri.0, &self.documents)?.formatting()
            }),
            _ => Response::new_err(request.id, ErrorCode::MethodNotFound as i32, format!("no {}", request.method)),
        }
    }
}

fn respond<R: lsp::Request>(request: Request, answer: impl FnOnce(R::Params) -> R::Result) -> Response {
    match serde_json::from_value(request.params) {
        Ok(params) => Response::new_ok(request.id, answer(params)),
        Err(error) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string()),
    }
}
