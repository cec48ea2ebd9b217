// Package statefulplan plans stateful queries: those that reach across alerts, with a window, a join, OVER or a view.
//
// [Compile] binds such a query, and cuts the bound tree into a [dataflow.Graph]. The operators of the graph keep the state.
// All expressions are left to SQLite: between the operators stand SELECTs that are built from parts of the tree. They see
// one row at a time, and are planned by package filterplan. A query that needs no state comes out as a single filter.
// [PullOf] plans a query over the current rows of views.
//
// The order in which nodes are added to a graph, and the columns that each selects, are part of the stored format.
// See [dataflow.Graph.Shape] and layout.go before you change either for a query that is accepted already.
//
// Inside the package, a mistake in the SQL is reported by a panic with a *diag.Diagnostic. The exported functions return it
// as an error.
package statefulplan
