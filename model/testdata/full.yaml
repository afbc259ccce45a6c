# Every section, and every field.
store: ./data
mirror: ./mirror
neo4j: bolt://host
opensearch: http://host
redis: redis://host
namespace: ideas
type_field: type

views:
  comments_on: {type: comment, key: comment_on}
  idea_of:     {type: idea, unroll: comments}
  by_actor:    {id_prefix: "movie:", unroll: actors, key: [actors.last, actors.first]}
  by_email:    {type: user, key: email, fold: true}
  by_place:    {type: zip, key: [state, city], sum: pop}
  open_ideas:  {type: idea, key: author, values: [title], where: {status: [open, new], budget: {gte: 100}}}
  votes_for:   {type: vote, key: idea, sum: stars}
  by_day:      {design: _design/reports, key: [year, month]}

references:
  customer: {accounts: {type: account, key: account_id}}

ladders:
  best:  {type: idea, score: voters, board: challenge}
  voted: {type: idea, tally: votes_for}
  loved: {type: idea, tally: votes_for, by: mean, min_count: 5, at: slug}

derived:
  user: {display_name: {first_of: [name, email]}}
  idea:
    comment_count: {count: comments_on}
    stars: {sum: votes_for, at: slug}

graph:
  nodes:
    User: {type: user, properties: [name, address.city]}
    Idea: {type: idea, key: slug, root: true}
    Tag:  {}
  edges:
    FOLLOWS: {type: user, from: {node: User, field: _id}, to: {node: User, field: follows}}
    VOTED:   {type: vote, from: {node: User, field: by}, to: {node: Idea, field: idea}, weight: stars}

search:
  ideas:
    type: idea
    text: [title, body]
    facets: [status, tags, saved_by]
    numbers: [budget]
    dates: created
    points: {place: {lat: lat, lon: lon}, site: geo}
    include: {author: [name]}
