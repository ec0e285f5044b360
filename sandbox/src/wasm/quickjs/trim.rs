//! Cuts from the engine's module what each instantiation would otherwise pay for.

const HEADER_BYTES: usize = 8;
const MEMORY_SECTION: u8 = 5;
const EXPORT_SECTION: u8 = 7;
const DATA_SECTION: u8 = 11;
const DATA_COUNT_SECTION: u8 = 12;

/// `wasm` with a blank memory of `pages`, and only the `exports` named. `None` if it is malformed.
pub fn trim(wasm: &[u8], pages: usize, exports: &[&str]) -> Option<Vec<u8>> {
    let (header, mut rest) = wasm.split_at_checked(HEADER_BYTES)?;
    let mut trimmed = header.to_vec();
    while let Some(&id) = rest.split_off_first() {
        let section = take_sized(&mut rest)?;
        let section = match id {
            DATA_SECTION | DATA_COUNT_SECTION => continue,
            MEMORY_SECTION => one_memory(pages),
            EXPORT_SECTION => only_exports(section, exports)?,
            _ => section.to_vec(),
        };
        trimmed.push(id);
        put_number(&mut trimmed, section.len());
        trimmed.extend(section);
    }
    Some(trimmed)
}

fn one_memory(pages: usize) -> Vec<u8> {
    let (count, has_maximum) = (1, 0);
    let mut section = vec![count, has_maximum];
    put_number(&mut section, pages);
    section
}

fn only_exports(mut section: &[u8], wanted: &[&str]) -> Option<Vec<u8>> {
    let mut kept = Vec::new();
    for _ in 0..take_number(&mut section)? {
        let entry = section;
        let name = take_sized(&mut section)?;
        let (_kind, _index) = (section.split_off_first()?, take_number(&mut section)?);
        if wanted.iter().any(|wanted| wanted.as_bytes() == name) {
            kept.push(&entry[..entry.len() - section.len()]);
        }
    }
    let mut section = Vec::new();
    put_number(&mut section, kept.len());
    section.extend(kept.concat());
    Some(section)
}

fn take_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = take_number(bytes)?;
    bytes.split_off(..len)
}

/// Numbers are unsigned LEB128.
fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for shift in (0..32).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

fn put_number(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
