//! Turns the code blocks of the README and of every page under docs/ into tests.

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Block {
    /// The line of its opening fence.
    line: usize,
    language: String,
    code: String,
    mark: Option<Mark>,
}

/// A comment just above a block.
enum Mark {
    /// `<!-- quotes PATH -->`: that file contains the block.
    Quotes(String),
    /// `<!-- sample NAME -->`: the block becomes a module of that name, for tests to call.
    Sample(String),
}

fn main() -> Result<()> {
    let root = Path::new("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut pages = Vec::new();
    for name in ["README.md", "docs"] {
        println!("cargo::rerun-if-changed={}", root.join(name).display());
        find_pages(&root.join(name), &mut pages)?;
    }

    let mut index = String::new();
    for path in pages {
        let page = path.strip_prefix(root)?.display().to_string();
        let prefix = page.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        for block in blocks(&fs::read_to_string(&path)?) {
            if block.language.is_empty() {
                return Err(format!("{page}:{}: name this block's language", block.line).into());
            }
            let name = format!("{}_line_{}", prefix.to_lowercase(), block.line);
            if let Some(Mark::Quotes(source)) = &block.mark {
                let code = &block.code;
                index += &format!("#[test] fn {name}() {{ quotes({source:?}, {code:?}) }}\n");
            } else if matches!(&*block.language, "rust" | "rs") {
                let file = out.join(format!("{name}.rs"));
                fs::write(&file, item(&name, &block))?;
                index += &format!("include!({file:?});\n");
            }
        }
    }
    if index.is_empty() {
        return Err("no page has a sample".into());
    }
    Ok(fs::write(out.join("index.rs"), index)?)
}

fn find_pages(path: &Path, pages: &mut Vec<PathBuf>) -> Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            find_pages(&entry?.path(), pages)?;
        }
    } else if path.extension().is_some_and(|extension| extension == "md") {
        pages.push(path.to_owned());
    }
    Ok(())
}

fn blocks(text: &str) -> Vec<Block> {
    let (mut blocks, mut open, mut mark) = (Vec::new(), None, None);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Html(html) => mark = parse_mark(&html),
            Event::Start(Tag::CodeBlock(kind)) => {
                open = Some(Block {
                    line: text[..range.start].matches('\n').count() + 1,
                    language: language(&kind),
                    code: String::new(),
                    mark: mark.take(),
                });
            }
            Event::Text(text) => match &mut open {
                Some(block) => block.code += &text,
                None => mark = None,
            },
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

fn parse_mark(html: &str) -> Option<Mark> {
    let comment = html.trim().strip_prefix("<!-- ")?.strip_suffix(" -->")?;
    match comment.split_once(' ')? {
        ("quotes", path) => Some(Mark::Quotes(path.to_owned())),
        ("sample", name) => Some(Mark::Sample(name.to_owned())),
        _ => None,
    }
}

/// What follows the language, such as rustdoc's `ignore`, has no effect.
fn language(kind: &CodeBlockKind<'_>) -> String {
    let CodeBlockKind::Fenced(info) = kind else {
        return String::new();
    };
    let language = info.split([',', ' ']).next();
    language.unwrap_or_default().to_lowercase()
}

/// The sample as an item, on the lines that it has in its page.
fn item(name: &str, block: &Block) -> String {
    let padding = "\n".repeat(block.line);
    if let Some(Mark::Sample(name)) = &block.mark {
        let code =
            (block.code.replace("\nasync fn ", "\npub async fn ")).replace("\nfn ", "\npub fn ");
        return format!(
            "#[cfg(not(target_family = \"wasm\"))] pub mod {name} {{{padding}{code}}}\n"
        );
    }
    let head = if block.code.contains("backend_wasm") {
        // `export!` works only at the top of a module.
        format!(r#"#[cfg(target_family = "wasm")] mod {name}"#)
    } else {
        format!(r#"#[cfg(not(target_family = "wasm"))] #[cfg_attr(test, test)] fn {name}()"#)
    };
    // A test inside a function is never run, and outside a test build it is not even compiled.
    let code = block.code.replace("#[test]", "");
    format!("{head} {{{padding}{code}}}\n")
}
