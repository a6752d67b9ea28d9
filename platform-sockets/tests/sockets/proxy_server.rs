//! A proxy for one connection, which tells what it was asked and can misbehave. `cargo xtask test
//! servers` has real ones.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Ipv6Addr, Shutdown, TcpStream},
    sync::mpsc::{Receiver, channel},
    thread,
};

use platform_core::Proxy;

use crate::rig::serve;

#[derive(Clone)]
pub(crate) enum Behaviour {
    /// Connects to the port that is asked for on 127.0.0.1, whatever the host. Like Tor and microsocks, it
    /// takes the end of either direction for that of both.
    Relay,
    /// Answers the request for a tunnel with these bytes, and stays silent.
    Answer(Vec<u8>),
    /// Says these bytes before it has read any, and stays silent.
    Greet(&'static [u8]),
    /// Ends its side at once.
    HangUp,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Asked {
    pub(crate) authority: String,
    /// `user:password`.
    pub(crate) credentials: Option<String>,
}

/// `scheme` is `socks5` or `http`.
pub(crate) fn proxy(scheme: &'static str, behaviour: Behaviour) -> (Proxy, Receiver<Asked>) {
    let (tell, asked) = channel();
    let (port, _) = serve(move |mut client| -> io::Result<u64> {
        let mut read_request = || {
            let asked = if scheme == "http" {
                read_connect(&mut client)
            } else {
                read_socks(&mut client)
            }?;
            let port: u16 = asked.authority.rsplit(':').next().unwrap().parse().unwrap();
            let _ = tell.send(asked);
            io::Result::Ok(port)
        };
        match behaviour {
            Behaviour::Relay => {
                let peer = TcpStream::connect((Ipv4Addr::LOCALHOST, read_request()?))?;
                client.write_all(success(scheme))?;
                let (from, to) = (peer.try_clone()?, client.try_clone()?);
                thread::spawn(|| pipe(from, to));
                return pipe(client, peer);
            }
            Behaviour::Answer(bytes) => {
                read_request()?;
                client.write_all(&bytes)?;
            }
            Behaviour::Greet(bytes) => client.write_all(bytes)?,
            Behaviour::HangUp => client.shutdown(Shutdown::Write)?,
        }
        io::copy(&mut client, &mut io::sink())
    });
    (
        format!("{scheme}://127.0.0.1:{port}").parse().unwrap(),
        asked,
    )
}

pub(crate) fn success(scheme: &str) -> &'static [u8] {
    match scheme {
        "http" => b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\n",
        _ => b"\x05\x00\x00\x03\x05bound\x00\x01",
    }
}

fn pipe(mut from: TcpStream, mut to: TcpStream) -> io::Result<u64> {
    let copied = io::copy(&mut from, &mut to);
    to.shutdown(Shutdown::Both).and(copied)
}

fn take<const N: usize>(client: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    client.read_exact(&mut bytes).map(|()| bytes)
}

/// Reads a length, and that many bytes.
fn take_counted(client: &mut TcpStream) -> io::Result<String> {
    let mut bytes = vec![0; take::<1>(client)?[0].into()];
    client.read_exact(&mut bytes)?;
    Ok(String::from_utf8(bytes).unwrap())
}

fn read_socks(client: &mut TcpStream) -> io::Result<Asked> {
    assert_eq!(take(client)?, [5]);
    let mut credentials = None;
    if take_counted(client)?.contains('\x02') {
        client.write_all(&[5, 2])?;
        assert_eq!(take(client)?, [1]);
        credentials = Some(format!(
            "{}:{}",
            take_counted(client)?,
            take_counted(client)?
        ));
        client.write_all(&[1, 0])?;
    } else {
        client.write_all(&[5, 0])?;
    }
    let host = match take(client)? {
        [5, 1, 0, 1] => Ipv4Addr::from(take::<4>(client)?).to_string(),
        [5, 1, 0, 3] => take_counted(client)?,
        [5, 1, 0, 4] => format!("[{}]", Ipv6Addr::from(take::<16>(client)?)),
        other => panic!("{other:?} is no CONNECT"),
    };
    let authority = format!("{host}:{}", u16::from_be_bytes(take(client)?));
    Ok(Asked {
        authority,
        credentials,
    })
}

fn read_connect(client: &mut TcpStream) -> io::Result<Asked> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(take::<1>(client)?[0].into());
    }
    let after = |start| head.lines().find_map(|line| line.strip_prefix(start));
    let authority = after("CONNECT ")
        .unwrap()
        .strip_suffix(" HTTP/1.1")
        .unwrap();
    assert_eq!(after("Host: "), Some(authority));
    assert!(after("User-Agent: ").is_some_and(|agent| !agent.is_empty()));
    let pair = after("Proxy-Authorization: Basic ")
        .map(|pair| data_encoding::BASE64.decode(pair.as_bytes()));
    Ok(Asked {
        authority: authority.into(),
        credentials: pair.map(|pair| String::from_utf8(pair.unwrap()).unwrap()),
    })
}
