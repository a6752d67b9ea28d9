//! The WebSocket through which a test in another process gives its orders.

use std::{cell::RefCell, collections::HashSet, io, pin::pin, rc::Rc};

use futures::{StreamExt, channel::mpsc, future};
use ring::rand::{SystemRandom, generate};
use tokio::task::spawn_local;

use super::{
    listeners::Listeners,
    tcp::{self, Socket},
};
use crate::{
    Host,
    engine::{
        Input,
        websocket::{self, Reader, Upgrade},
    },
    protocol::{Answer, Reply, Request},
};

const MESSAGE_LIMIT: usize = 16 << 20;

/// Starts listening, and returns the URL.
pub(super) fn listen(listeners: Rc<Listeners>) -> io::Result<String> {
    // Any page in any browser on this machine can open a WebSocket to loopback.
    let secret: [u8; 16] = generate(&SystemRandom::new())
        .map_err(|_| io::Error::other("no randomness"))?
        .expose();
    let path = format!("/{}", data_encoding::HEXLOWER.encode(&secret));
    let listener = tcp::bind(Host::Ip4)?.listen(128)?;
    let url = format!("ws://{}{path}", listener.local_addr()?);
    spawn_local(async move {
        loop {
            let socket = tcp::accept(&listener).await;
            spawn_local(serve(socket, path.clone(), listeners.clone()));
        }
    });
    Ok(url)
}

/// The listeners that one client has opened. They go when it does.
struct Owned {
    listeners: Rc<Listeners>,
    ids: RefCell<HashSet<u64>>,
}

impl Owned {
    async fn answer(&self, request: serde_json::Value) -> Answer {
        let request = serde_json::from_value(request)
            .map_err(|error| format!("malformed request: {error}"))?;
        if let Request::Release(id) = request {
            self.ids.borrow_mut().remove(&id);
        }
        let reply = self.listeners.answer(request).await?;
        if let Reply::Listening { id, .. } = reply {
            self.ids.borrow_mut().insert(id);
        }
        Ok(reply)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        for id in self.ids.take() {
            self.listeners.release(id);
        }
    }
}

async fn serve(mut socket: Socket, path: String, listeners: Rc<Listeners>) -> io::Result<()> {
    let request = Upgrade::read(&mut socket).await?;
    if request.target != path {
        return websocket::refuse(socket).await;
    }
    let (mut reader, mut writer) = request.accept(socket).await?;
    let owned = &Owned {
        listeners,
        ids: RefCell::default(),
    };
    let (requests, queue) = mpsc::unbounded();
    let reading = async {
        while let Some(message) = message(&mut reader).await? {
            let request: (u64, serde_json::Value) = serde_json::from_slice(&message)?;
            requests.unbounded_send(request).map_err(io::Error::other)?;
        }
        reader.wind_down(Some(1000)).await
    };
    let answering = async {
        let mut answers = queue
            .map(|(id, request)| async move { (id, owned.answer(request).await) })
            .buffer_unordered(usize::MAX);
        while let Some(answer) = answers.next().await {
            writer.text(&serde_json::to_string(&answer)?).await?;
        }
        Ok(())
    };
    let (reading, answering) = (pin!(reading), pin!(answering));
    future::select(reading, answering).await.factor_first().0
}

/// The next whole message, or `None` at the client's Close.
async fn message(reader: &mut Reader<Socket>) -> io::Result<Option<Vec<u8>>> {
    let mut message = Vec::new();
    while message.len() <= MESSAGE_LIMIT {
        match reader.input().await? {
            (Input::Data(data), last) => {
                message.extend(data);
                if last {
                    return Ok(Some(message));
                }
            }
            (Input::End(_), _) => return Ok(None),
            _ => {}
        }
    }
    Err(io::Error::other("an oversized request"))
}
