use crashyard_shared::api::buckets::{DeleteBucket, GetBucket};

use super::{LIST, crumbs};
use crate::parts::marks::bucket_href;
use crate::prelude::*;

pub fn page(id: i64) -> AnyView {
    let mutation = Mutation::new();
    let delete = move || {
        mutation.run(DeleteBucket { id }, move |_| {
            toast(&format!("Bucket {id} deleted. The history can undo it."));
            redirect(LIST);
        });
    };
    let form = load(move || GetBucket { id }).view(move |bucket| {
        let description = bucket.description.clone();
        let consequence = format!("No crash is lost: its {} will be triaged again.", plural(bucket.size, "crash"));
        view! {
            <Form mutation on_submit=delete submit="Delete" danger=true actions=link_button("quiet", &bucket_href(id), "Cancel")>
                <p><strong>{description}</strong></p>
                <p>{consequence}</p>
            </Form>
        }
    });
    view! { <PageHeader title="Delete this bucket?" crumbs=crumbs(id) />{form} }.into_any()
}
