use super::*;
use crate::api::coverage::{Node, SourceStatus, Tally};

fn outline(node: &Node) -> String {
    let children: Vec<_> = node.children.iter().map(outline).collect();
    if node.folder {
        format!("{}:{}[{}]", node.name, node.files, children.join(" "))
    } else {
        node.name.clone()
    }
}

#[test]
fn folders_sum_their_files_and_come_first() {
    let totals = FileCoverage::from_counts([(1, 1), (2, 0)]).totals();
    let files = ["a", "a/z.c", "a/m/n.c", "a.b/c.c", "/usr/x.h"]
        .map(|path| tree::node(tree::browsed_path(path), false, 1, totals));
    let folders = tree::folders_of(&files);
    let root = tree::nest(folders[0].clone(), folders.into_iter().chain(files));
    assert_eq!(outline(&root), ":5[<outside>:1[usr:1[x.h]] a:2[m:1[n.c] z.c] a.b:1[c.c] a]");
    assert_eq!(root.totals.lines, Tally { covered: 5, total: 10 });
    assert_eq!(tree::reported_path("<outside>/usr/x.h"), "/usr/x.h");
}

#[test]
fn folders_have_the_same_sums_one_at_a_time() {
    let totals = FileCoverage::from_counts([(1, 1), (2, 0)]).totals();
    let files = ["a", "a.b/c.c", "a/m/n.c", "a/m/o/p.c", "a/z.c", "ab/c", "b"].map(|path| (path, totals));
    let mut open = tree::OpenFolders::default();
    let mut folders: Vec<_> = files.into_iter().flat_map(|file| open.add(file)).collect();
    folders.extend(open.finish());
    folders.sort_by(|one, other| one.path.cmp(&other.path));
    assert_eq!(folders, tree::folders_of(files));
}

#[test]
fn a_folder_holds_only_paths_that_go_through_it() {
    assert_eq!(tree::child_towards("", "a/b/c"), Some(("a", true)));
    assert_eq!(tree::child_towards("a", "a/b/c"), Some(("a/b", true)));
    assert_eq!(tree::child_towards("a/b", "a/b/c"), Some(("a/b/c", false)));
    assert_eq!(tree::child_towards("a", "ab/c"), None);
}

#[test]
fn source_is_decoded_as_it_was_saved() {
    let cases: [(&[u8], _, _); 6] = [
        ("\u{feff}é\r\n".as_bytes(), SourceStatus::Ok, "é\r\n"),
        (b"a\rb\r", SourceStatus::Ok, "a\nb\n"),
        (b"caf\xe9\n", SourceStatus::NotUtf8, "caf\u{fffd}\n"),
        (b"\xff\xfea\0\n\0", SourceStatus::NotUtf8, "a\n"),
        (b"\x7fELF\0", SourceStatus::Binary, ""),
        (b"", SourceStatus::Ok, ""),
    ];
    for (bytes, status, text) in cases {
        assert_eq!(decode_source(bytes), (status, text.to_owned()));
    }
}
