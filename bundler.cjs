// The default ids depend on the checkout's path, and CI compares its build with the committed one.
module.exports = { optimization: { moduleIds: 'natural' } };
