//! The wallet as a module for a page. wasm-bindgen makes the TypeScript types from this file.

#![expect(missing_docs, reason = "wasm-bindgen adds items to a string enum")]

use backend_wasm::WasmPlatform;
use futures::channel::oneshot;
use platform_core::{ConnectErrorKind, ResetKind, Transport, prelude::*};
use wasm_bindgen::prelude::*;

use crate::{Connection, Status};

#[wasm_bindgen]
extern "C" {
    /// What the page gives a wallet, to be told of each change, and of a failure that ends it.
    #[wasm_bindgen(typescript_type = "{ show(view: View): void; fail(cause: string): void }")]
    pub type Screen;

    #[wasm_bindgen(method)]
    fn show(this: &Screen, view: View);

    #[wasm_bindgen(method)]
    fn fail(this: &Screen, cause: &str);
}

/// A wallet that is running. Freeing it stops it.
#[derive(Debug)]
#[wasm_bindgen]
pub struct Wallet {
    platform: WasmPlatform,
    stop: Option<oneshot::Sender<()>>,
}

#[wasm_bindgen]
impl Wallet {
    /// Starts to follow `account`, or throws what is wrong with the input.
    #[wasm_bindgen(constructor)]
    pub fn new(
        node: &str,
        http: Option<String>,
        account: &str,
        screen: Screen,
    ) -> Result<Self, JsError> {
        // A platform of its own, so that its counts and its shutdown are this wallet's alone.
        let platform = WasmPlatform::new().isolated();
        let wallet = crate::Wallet::new(platform.clone(), node, http.as_deref(), account);
        let wallet = wallet.map_err(|error| JsError::new(&error))?;
        let (stop, stopped) = oneshot::channel();
        backend_wasm::spawn_local(async move {
            let show = |status: &Status| screen.show(status.into());
            if let Err(error) = wallet.run(stopped, show).await {
                screen.fail(&error.to_string());
            }
        });
        Ok(Self {
            platform,
            stop: Some(stop),
        })
    }

    /// Begins the shutdown. The last view has the state `"stopped"`.
    pub fn stop(&mut self) {
        self.stop = None;
    }

    /// What its platform has open now, and has done so far.
    pub fn counts(&self) -> Counts {
        let counts = self.platform.counts();
        let failed = ConnectErrorKind::ALL
            .iter()
            .map(|&kind| counts.failed_dials(kind));
        Counts {
            streams: counts.streams(),
            tasks: counts.tasks(),
            dials: Transport::ALL.iter().map(|&kind| counts.dials(kind)).sum(),
            failed: failed.sum(),
            resets: ResetKind::ALL.iter().map(|&kind| counts.resets(kind)).sum(),
            sent: counts.bytes_sent(),
            received: counts.bytes_received(),
        }
    }
}

/// The platform's counts.
#[derive(Clone, Copy, Debug)]
#[wasm_bindgen]
pub struct Counts {
    /// Streams that are open.
    pub streams: usize,
    /// Tasks that are running.
    pub tasks: usize,
    /// Dials that were begun, HTTP requests among them.
    pub dials: u64,
    /// Dials that failed.
    pub failed: u64,
    /// Streams that ended in a reset.
    pub resets: u64,
    /// Bytes sent.
    pub sent: u64,
    /// Bytes received.
    pub received: u64,
}

/// The state of the WebSocket.
#[wasm_bindgen]
#[derive(Clone, Copy, Debug)]
pub enum State {
    /// A dial is under way.
    Connecting = "connecting",
    /// New blocks are shown as they come.
    Live = "live",
    /// The last try has failed.
    Waiting = "waiting",
    /// The wallet has shut down.
    Stopped = "stopped",
}

/// All that there is to show, apart from the counts.
#[derive(Debug)]
#[wasm_bindgen(getter_with_clone)]
pub struct View {
    /// The state of the WebSocket.
    pub state: State,
    /// Why it is down, and for how long.
    pub trouble: Option<String>,
    /// The head's height.
    pub block: Option<u64>,
    /// The head's hash.
    pub hash: Option<String>,
    /// The balance at the head, as exact decimal text.
    pub ether: Option<String>,
    /// The node's name for its software, or why the request for it has failed.
    pub software: Option<String>,
}

impl From<&Status> for View {
    fn from(status: &Status) -> Self {
        let (state, trouble) = match &status.connection {
            Connection::Connecting => (State::Connecting, None),
            Connection::Live => (State::Live, None),
            waiting @ Connection::Waiting { .. } => (State::Waiting, Some(waiting.to_string())),
            Connection::Stopped => (State::Stopped, None),
        };
        let head = status.head.as_ref();
        let software = status.software.clone();
        Self {
            state,
            trouble,
            block: head.map(|head| head.number),
            hash: head.map(|head| head.hash.to_string()),
            ether: head.map(|head| head.ether()),
            software: software
                .map(|name| name.unwrap_or_else(|cause| format!("No answer: {cause}"))),
        }
    }
}
