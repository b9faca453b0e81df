//! The attribute that `tenon` exports as `tenon::kernel`.

use proc_macro::{TokenStream, TokenTree};

fn parse(source: &str) -> TokenStream {
    source.parse().expect("the source is this file's own")
}

/// Makes a function a kernel under its own name: a PTX entry. For the host's target it is a C
/// function, so that `cargo check` and editors can read it.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = item.into_iter().collect();
    let keyword = tokens
        .iter()
        .position(|token| matches!(token, TokenTree::Ident(word) if word.to_string() == "fn"));
    let Some(keyword) = keyword.filter(|_| options.is_empty()) else {
        return parse(r##"compile_error!("#[kernel] goes on a function, and has no options");"##);
    };
    let mut output = TokenStream::new();
    for (condition, abi) in [("all", "ptx-kernel"), ("not", "C")] {
        output.extend(parse(&format!(
            r#"#[cfg({condition}(target_arch = "nvptx64"))] #[unsafe(no_mangle)]"#
        )));
        output.extend(tokens[..keyword].iter().cloned());
        output.extend(parse(&format!(r#"extern "{abi}""#)));
        output.extend(tokens[keyword..].iter().cloned());
    }
    output
}
