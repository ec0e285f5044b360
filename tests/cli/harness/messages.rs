//! A model that follows a script, behind as much of the Messages API as Claude Code and OpenCode need.

use std::io::Write;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::fixture::Fixture;

const HEAD: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";

const TOO_EARLY_MAX: usize = 200;

#[derive(Default)]
struct State {
    /// Each tool's name and input.
    script: Vec<(String, Value)>,
    /// The last request that offered tools.
    request: Value,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

/// The results of the script's steps, and those of the calls that came too early.
///
/// OpenCode 2 starts on a task while its MCP servers connect, and a call that it cannot yet place is made again.
fn results(request: &Value) -> (Vec<&Value>, Vec<&Value>) {
    let messages = request["messages"].as_array().into_iter().flatten();
    let blocks = messages.filter_map(|message| message["content"].as_array()).flatten();
    let mut patience = 0..TOO_EARLY_MAX;
    blocks.filter(|block| block["type"] == "tool_result").partition(|block| {
        !block["content"].to_string().contains("No tool named") || patience.next().is_none()
    })
}

fn events(number: usize, call: Option<(String, Value)>) -> [Value; 6] {
    let (block, delta, reason) = match call {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "Done."}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "scripted",
        "content": [], "usage": usage,
    });
    [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

impl Model {
    /// It finds its place by the results so far, so a side request, such as for a title, takes no step of the script.
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let fixture = Fixture::streaming(move |request, earlier, stream| {
            let body: Value = serde_json::from_slice(&request.body).ok()?;
            let mut call = None;
            if body["tools"].as_array().is_some_and(|tools| !tools.is_empty()) {
                let mut state = shared.lock().unwrap();
                call = state.script.get(results(&body).0.len()).cloned();
                state.request = body;
            }
            let line = |event: Value| {
                format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
            };
            let lines = events(earlier.len(), call).map(line).concat();
            stream.write_all(format!("{HEAD}{lines}").as_bytes()).ok()
        });
        Self { url: fixture.url, state }
    }

    pub fn script(&self, script: Vec<(String, Value)>) {
        *self.state.lock().unwrap() = State { script, request: Value::Null };
    }

    pub fn early_calls(&self) -> usize {
        results(&self.state.lock().unwrap().request).1.len()
    }

    /// What the client said of each call.
    pub fn results(&self) -> Vec<String> {
        let state = self.state.lock().unwrap();
        results(&state.request).0.iter().map(|result| result["content"].to_string()).collect()
    }
}
