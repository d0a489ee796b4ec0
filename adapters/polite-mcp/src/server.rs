//! The protocol's side.

use std::io;
use std::pin::Pin;

use polite_crawl::Browser;
use polite_fetch::{AsyncFetcher, Cause};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::cache::Cache;
use crate::reader::Reader;
use crate::tools::{self, Call};
use crate::trouble::Trouble;

type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Serves the tools `fetch` and `links` to one client. Its calls run side by side, and none waits for a
/// host for longer than the fetcher's [longest wait](polite_fetch::Builder::max_wait).
#[derive(derive_more::Debug)]
#[debug("Server")]
#[must_use]
pub struct Server {
    reader: Reader,
    cache: Cache,
}

impl Server {
    /// A model can be talked into any URL, so give it a fetcher that
    /// [refuses private addresses](polite_fetch::Builder::forbid_private_addresses).
    pub fn new(fetcher: AsyncFetcher) -> Self {
        Self { reader: Reader::new(fetcher), cache: Cache::default() }
    }

    /// Renders the pages that need JavaScript.
    pub fn browser(mut self, browser: Browser) -> Self {
        self.reader.browser = Some(browser);
        self
    }

    /// Tells the model which setting its user could change about a cause.
    pub fn advice(mut self, advice: fn(Cause) -> Option<&'static str>) -> Self {
        self.reader.advice = advice;
        self
    }

    /// Serves until `input` ends.
    ///
    /// # Errors
    /// If the client does not begin as the protocol says.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        self.serve_boxed(Box::new(input), Box::new(output)).await
    }

    /// Without the boxes, the SDK's megabyte of generic code would be compiled into each caller.
    #[inline(never)]
    fn serve_boxed(
        self,
        input: Box<dyn AsyncRead + Send + Unpin>,
        output: Box<dyn AsyncWrite + Send + Unpin>,
    ) -> Boxed<io::Result<()>> {
        let start: Boxed<_> = Box::pin(rmcp::serve_server(Handler(self), (input, output)));
        Box::pin(async {
            match start.await {
                Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(io::Error::other(error)),
            }
        })
    }

    async fn answer(&self, call: Call) -> Result<String, Trouble> {
        let slot = self.cache.slot(&call);
        let mut note = "";
        let read = || {
            note = if call.start > 0 {
                "Note: it was fetched anew, so earlier slices may not fit this one.\n"
            } else {
                ""
            };
            self.reader.read(&call.url, call.view)
        };
        let reading = slot.get_or_try_init(read).await;
        self.cache.trim();
        Ok(format!("{note}{}", reading?.slice(&call)?))
    }
}

/// Keeps the SDK's types out of this crate's interface.
struct Handler(Server);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("scrapekit", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = Call::of(&request.name, request.arguments.unwrap_or_default());
        let call =
            call.ok_or_else(|| ErrorData::invalid_params("the tools are fetch and links", None))?;
        // Dropping the call frees its host.
        let answer = context.ct.run_until_cancelled(async { self.0.answer(call?).await }).await;
        Ok(match answer.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))? {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(trouble) => CallToolResult::error(vec![ContentBlock::text(trouble.to_string())]),
        }
        .into())
    }
}
